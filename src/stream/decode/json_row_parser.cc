#include "stream/decode/json_row_parser.h"

#include "base/limits.h"
#include "stream/source/chunk.h"

namespace calve {
namespace {

using simdjson::ondemand::json_type;

template <typename Result, typename T>
bool Get(Result&& result, T& out) {
  return std::forward<Result>(result).get(out) == simdjson::SUCCESS;
}

// A string is left unread, and the parser would then skip it as a key, with all that follows, if a colon comes next.
bool IsClosedValue(std::string_view token) { return token.back() == '"' && *token.end() != ':'; }

}  // namespace

bool JsonRowParser::Append(std::string_view text, ColumnBuilder& root) {
  has_escapes_ = text.contains('\\');
  cells_ = 0;
  simdjson::ondemand::document document;
  simdjson::ondemand::object object;
  return Get(parser_.iterate(text, text.size() + kChunkPadding), document) && Get(document.get_object(), object) &&
         AppendFields(object, root) && document.at_end();
}

bool JsonRowParser::ReadKey(simdjson::ondemand::field& field, std::string_view& key) const {
  if (has_escapes_) return Get(field.unescaped_key(), key);
  key = field.escaped_key();
  return true;
}

// The commonest cases are here, and AppendOther() takes all. `value` stays in registers as long as no call sees it.
[[gnu::always_inline]] inline bool JsonRowParser::AppendValue(JsonValue& value, ColumnBuilder& column) {
  const ColumnRule& rule = column.rule();
  if (rule.type() == TypeId::kString && !rule.json_text && !rule.only_blank) {
    const std::string_view text = value.raw_json_token();
    if (!has_escapes_ && text.front() == '"' && IsClosedValue(text)) {
      column.AppendBytes({text.data() + 1, text.size() - 2});
      return true;
    }
  } else if (rule.type() == TypeId::kLong) {
    if (int64_t number = 0; Get(value.get_int64(), number)) {
      column.AppendFixed(number);
      return TakesInteger(rule, number);
    }
  }
  JsonValue copy = value;
  return AppendOther(copy, column);
}

bool JsonRowParser::AppendFields(simdjson::ondemand::object& object, ColumnBuilder& column) {
  const int64_t row = column.length();
  for (auto result : object) {
    // Taking the field out of its result as a whole makes GCC copy it through memory, at a fifth of all ingest time.
    std::string_view key;
    if (!Get(has_escapes_ ? result.unescaped_key() : result.escaped_key(), key)) return false;
    JsonValue value = result.value().value_unsafe();
    const int32_t position = column.FindChild(key);
    if (position == Column::kNone) return false;
    ColumnBuilder& child = column.child(position);
    if (!child.MoveTo(row) || !AppendValue(value, child)) return false;
  }
  return true;
}

bool JsonRowParser::AppendOther(JsonValue& value, ColumnBuilder& column) {
  json_type type{};
  if (!Get(value.type(), type)) return false;
  const ColumnRule& rule = column.rule();
  if (type != json_type::object && type != json_type::array) {
    const std::string_view token = value.raw_json_token();
    Scalar scalar;
    if (type == json_type::string && !has_escapes_ && IsClosedValue(token)) {
      scalar = {.kind = DatumKind::kString, .text = {token.data() + 1, token.size() - 2}};
    } else if (ReadScalar(value, type, scalar) != simdjson::SUCCESS) {
      return false;
    }
    if (!rule.json_text || scalar.kind == DatumKind::kNull) return column.Append(scalar);
    column.AppendBytes(Trim(token));
    return true;
  }
  if (rule.type() == TypeId::kStruct && type == json_type::object) {
    simdjson::ondemand::object object;
    return Get(value.get_object(), object) && AppendFields(object, column) && column.EndStruct();
  }
  if (rule.type() == TypeId::kList && type == json_type::array) return AppendList(value, column);
  if (rule.type() == TypeId::kMap) return AppendMap(value, type == json_type::array, column);
  return AppendWhole(value, column);
}

// An object or array in a column of another type: it goes in as text, or as null if it is empty.
bool JsonRowParser::AppendWhole(JsonValue& value, ColumnBuilder& column) {
  const ColumnRule& rule = column.rule();
  const bool as_text = rule.json_text || (rule.type() == TypeId::kString && rule.declared);
  std::string_view text;
  if (rule.type() == TypeId::kVariant)
    return Get(value.raw_json(), text) && !tree_.Parse(text) && column.AppendVariant(text);
  if ((!as_text && !rule.held_empty) || !Get(value.raw_json(), text) || tree_.Parse(text)) return false;
  if (!as_text) return !tree_.root().HasValue() && column.Append({});
  column.AppendBytes(Trim(text));
  return true;
}

// Empty elements of a wide struct could otherwise fill memory from a small record.
bool JsonRowParser::Count(const ColumnBuilder& element) {
  cells_ += element.width();
  return cells_ <= std::max(ProcessLimits().record_bytes, int64_t{1} << 20);
}

bool JsonRowParser::AppendList(JsonValue& value, ColumnBuilder& column) {
  for (auto result : value.get_array()) {
    JsonValue item;
    if (!Get(result, item) || !Count(column.child(0)) || !AppendValue(item, column.child(0))) return false;
  }
  column.EndList();
  return true;
}

bool JsonRowParser::AppendMap(JsonValue& value, bool as_pairs, ColumnBuilder& column) {
  if (as_pairs) {
    for (auto result : value.get_array()) {
      JsonValue pair;
      if (!Get(result, pair) || !Count(column.child(1)) || !AppendPair(pair, column)) return false;
    }
    return column.EndMap();
  }
  for (auto result : value.get_object()) {
    simdjson::ondemand::field field;
    Scalar key{.kind = DatumKind::kString};
    if (!Get(std::move(result), field) || !ReadKey(field, key.text) || !Count(column.child(1))) return false;
    if (!column.child(0).Append(key) || !AppendValue(field.value(), column.child(1))) return false;
  }
  return column.EndMap();
}

bool JsonRowParser::AppendPair(JsonValue& pair, ColumnBuilder& column) {
  const int64_t row = column.child(0).length();
  for (auto result : pair.get_object()) {
    simdjson::ondemand::field field;
    std::string_view key;
    if (!Get(std::move(result), field) || !ReadKey(field, key) || (key != "key" && key != "value")) return false;
    ColumnBuilder& part = column.child(key == "key" ? 0 : 1);
    if (part.length() != row || !AppendValue(field.value(), part)) return false;
  }
  return column.child(0).length() == row + 1 && column.child(1).length() == row + 1;
}

}  // namespace calve
