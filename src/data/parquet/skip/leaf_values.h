#pragma once

#include <arrow/type_fwd.h>
#include <parquet/metadata.h>

#include <optional>
#include <string>

#include "spec/expression.h"

namespace calve {

// Translates between the bytes of a Parquet column's statistics and the values of the field that it is read as.
class LeafValues {
 public:
  // `stored` is the Arrow type that the library gives the leaf.
  LeafValues(const parquet::FileMetaData& footer, int leaf, const arrow::DataType& stored, const Type& type);

  // Fills in both bounds, or neither if they cannot be trusted.
  void SetBounds(std::string_view least, std::string_view greatest, ColumnRange& range) const;

  // The one way in which the file can spell the value, which is what a bloom filter hashes. Nothing if there are more.
  std::optional<std::string> Spell(const Value& value) const;

 private:
  Value Read(std::string_view bytes) const;
  Value FromInteger(Int128 stored) const;

  const parquet::ColumnDescriptor* column_;
  TypeId type_;
  bool ordered_;
  int64_t stored_tick_;  // In nanoseconds; zero for what is no time.
  int64_t tick_;
};

}  // namespace calve
