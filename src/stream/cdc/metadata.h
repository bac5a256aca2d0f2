#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stream/cdc/envelope.h"
#include "stream/cdc/field_reader.h"
#include "stream/cdc/payload_reader.h"
#include "stream/decode/record_reader.h"

namespace calve {

// Spells what --metadata names, as a JSON object to add to each row of a record.
class MetadataWriter {
 public:
  explicit MetadataWriter(const std::vector<std::string>& names);

  bool empty() const { return items_.empty(); }

  // The columns for what messages carry beside their values.
  const std::vector<Field>& message_fields() const { return message_fields_; }

  bool HasColumn(std::string_view name) const;

  // Whether a tombstone has a value for the column.
  bool IsOfMessage(std::string_view column) const;

  // `json` is the record or envelope, with padding. What the record lacks is left out.
  Verdict Write(const RawRecord& record, std::string_view json, RowAction action, const ColumnsView& table);

  // With padding.
  std::string_view text() const { return {text_.data(), text_.size() - kChunkPadding}; }

 private:
  enum class Kind : uint8_t { kKey, kHeaders, kHeader, kTimestamp, kTopic, kPartition, kOffset, kOp, kField };
  struct Item {
    Kind kind = Kind::kField;
    std::string column;
    std::string header;
    std::optional<FieldReader> field;
  };

  void BeginMember(const Item& item);
  Verdict WriteOfMessage(const Item& item, const RawRecord& record, const ColumnsView& table);
  Verdict WriteKey(const Item& item, std::string_view key, const ColumnsView& table);
  Verdict WriteText(const Item& item, std::string_view bytes, const ColumnsView& table);
  void WriteHeaders(const Message& message);

  std::vector<Item> items_;
  std::vector<Field> message_fields_;
  PayloadReader key_;
  std::string text_;
};

}  // namespace calve
