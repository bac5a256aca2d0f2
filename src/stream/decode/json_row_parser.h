#pragma once

#include <simdjson.h>

#include <string_view>

#include "stream/columns/column_builder.h"
#include "stream/decode/flat_object.h"
#include "stream/decode/json_tree.h"

namespace calve {

// The hot path: one JSON object straight into column builders. It only says whether a record fits; Inference says why
// not.
class JsonRowParser {
 public:
  // `text` is followed by kChunkPadding readable bytes. The caller then ends the row, or after false, truncates it.
  bool Append(std::string_view text, ColumnBuilder& root);

  // The same for an object within another parser's document. `has_escapes` says whether that has a backslash.
  bool AppendObject(simdjson::ondemand::value& value, bool has_escapes, ColumnBuilder& root);

  // The slots that the last record took in lists and maps, nulls included.
  int64_t cells() const { return cells_; }

 private:
  using JsonValue = simdjson::ondemand::value;

  bool AppendDocument(std::string_view text, ColumnBuilder& root);
  bool AppendFields(simdjson::ondemand::object& object, ColumnBuilder& column);
  bool AppendValue(JsonValue& value, ColumnBuilder& column);
  bool AppendOther(JsonValue& value, ColumnBuilder& column);
  bool AppendList(JsonValue& value, ColumnBuilder& column);
  bool AppendMap(JsonValue& value, bool as_pairs, ColumnBuilder& column);
  bool AppendPair(JsonValue& pair, ColumnBuilder& column);
  bool AppendWhole(JsonValue& value, ColumnBuilder& column);
  bool ReadKey(simdjson::ondemand::field& field, std::string_view& key) const;
  bool Count(const ColumnBuilder& element);

  simdjson::ondemand::parser parser_;
  JsonTreeParser tree_;
  bool has_escapes_ = false;
  FlatOdds flat_;
  int64_t cells_ = 0;
};

}  // namespace calve
