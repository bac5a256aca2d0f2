#include "stream/decode/json_row_parser.h"

#include <array>
#include <bit>

#include "base/limits.h"
#include "stream/decode/json_token.h"
#include "stream/format/cells.h"
#include "stream/source/chunk.h"

namespace calve {
namespace {

using simdjson::ondemand::json_type;

template <typename Result, typename T>
bool Get(Result&& result, T& out) {
  return std::forward<Result>(result).get(out) == simdjson::SUCCESS;
}

// Whether the token is a whole scalar with no space after it, so that the value can be left unread. The parser would
// skip an unread string as a key, with all that follows, if a colon came next.
[[gnu::always_inline]] inline bool IsScalarToken(std::string_view token) {
  constexpr char kBracketToBrace = 0x20;
  return !token.empty() && (token.front() | kBracketToBrace) != '{' && token.back() > ' ' && *token.end() != ':';
}

}  // namespace

bool JsonRowParser::Append(std::string_view text, ColumnBuilder& root) {
  cells_ = 0;
  if (flat_.IsWorthATry() && AppendFlatObject(text, root)) {
    flat_.NoteTaken();
    return true;
  }
  return AppendDocument(text, root);
}

[[gnu::noinline]] bool JsonRowParser::AppendDocument(std::string_view text, ColumnBuilder& root) {
  has_escapes_ = text.contains('\\');
  simdjson::ondemand::document document;
  simdjson::ondemand::object object;
  return Get(parser_.iterate(text, text.size() + kChunkPadding), document) && Get(document.get_object(), object) &&
         AppendFields(object, root) && document.at_end();
}

bool JsonRowParser::AppendObject(JsonValue& value, bool has_escapes, ColumnBuilder& root) {
  has_escapes_ = has_escapes;
  cells_ = 0;
  simdjson::ondemand::object object;
  return Get(value.get_object(), object) && AppendFields(object, root);
}

bool JsonRowParser::ReadKey(simdjson::ondemand::field& field, std::string_view& key) const {
  if (has_escapes_) return Get(field.unescaped_key(), key);
  key = field.escaped_key();
  return true;
}

[[gnu::noinline]] bool JsonRowParser::AppendValue(JsonValue& value, ColumnBuilder& column) {
  const std::string_view token = value.raw_json_token();
  return !has_escapes_ && IsScalarToken(token) ? AppendToken(token, column) : AppendOther(value, column);
}

// Scalars are gathered first and appended in the order of the columns, where the processor can foresee each one's type
// and length however the keys are ordered.
[[gnu::flatten]] bool JsonRowParser::AppendFields(simdjson::ondemand::object& object, ColumnBuilder& column) {
  const int64_t row = column.length();
  constexpr int32_t kMostGathered = 64;
  std::array<const char*, kMostGathered> starts;  // NOLINT(*-member-init): set where `gathered` has a bit
  std::array<const char*, kMostGathered> ends;    // NOLINT(*-member-init)
  uint64_t gathered = 0;
  for (auto result : object) {
    // Taking the field out of its result as a whole makes GCC copy it through memory, at a fifth of all ingest time.
    std::string_view key;
    if (!Get(has_escapes_ ? result.unescaped_key() : result.escaped_key(), key)) return false;
    JsonValue value = result.value().value_unsafe();
    const int32_t position = column.FindChild(key);
    if (position == Column::kNone) return false;
    const std::string_view token = value.raw_json_token();
    if (position < kMostGathered && !has_escapes_ && IsScalarToken(token) && (gathered >> position & 1) == 0)
        [[likely]] {
      gathered |= uint64_t{1} << position;
      starts[position] = token.begin();
      ends[position] = token.end();
      continue;
    }
    JsonValue copy = value;  // So that `value` can stay in registers.
    if (!column.child(position).MoveTo(row) || !AppendValue(copy, column.child(position))) return false;
  }
  for (; gathered != 0; gathered &= gathered - 1) {
    const int position = std::countr_zero(gathered);
    ColumnBuilder& child = column.child(position);
    if (!child.MoveTo(row) || !AppendToken({starts[position], ends[position]}, child)) return false;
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
    return ReadScalar(value, type, scalar) == simdjson::SUCCESS && AppendScalar(scalar, Trim(token), column);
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
  if (rule.ignored) return Get(value.raw_json(), text) && !tree_.Parse(text) && column.Append({});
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
