#pragma once

#include <string>

#include "stream/cdc/source_type.h"
#include "stream/columns/inference.h"
#include "stream/format/input_format.h"

namespace calve {

// Respells the values of a message as those of a plain JSON record. The message's own types say what they stand for,
// and where it has none, the table's do.
class ValueWriter {
 public:
  ValueWriter(const ColumnsView& table, FormatKind dialect, std::string& out)
      : table_(table), dialect_(dialect), out_(out) {}

  // Writes `"name":value` for a top-level column. `type` may be null.
  Verdict WriteMember(std::string_view name, const Datum& value, const SourceType* type);

  // Whether any value was not written as it came.
  bool has_respelled() const { return has_respelled_; }

 private:
  // Where a value goes, and what it is. Either may be null.
  struct Slot {
    const SourceType* type = nullptr;
    const Column* column = nullptr;

    bool Is(TypeId id) const { return column != nullptr && column->rule.type() == id; }
  };

  const Column* ChildOf(const Column* parent, int32_t position) const;
  Slot PartOf(Slot whole, TypeId kind, int32_t position) const;
  Verdict Write(const Datum& value, Slot slot);
  Verdict WriteObject(const Datum& object, Slot slot);
  Verdict WriteArray(const Datum& array, Slot slot);
  Verdict WriteTyped(const Scalar& value, Slot slot);
  Verdict WriteForColumn(const Scalar& value, Slot slot);
  Verdict WriteDecimalString(std::string_view text, Slot slot);
  Verdict WriteUnscaled(std::string_view base64, int64_t scale, Slot slot);
  Verdict WriteBytes(std::string_view text, Wire wire, Slot slot);
  Verdict WriteCount(const Scalar& value, Wire wire, int64_t unit_nanos, Slot slot);
  void WriteTimeText(std::string_view text, TypeId column);
  void WriteNumber(std::string_view text, Slot slot);
  void WriteAsItIs(const Scalar& value);
  void WriteRespelled(std::string_view text);

  ColumnsView table_;
  FormatKind dialect_;
  std::string& out_;
  std::string_view name_;
  bool has_respelled_ = false;
};

}  // namespace calve
