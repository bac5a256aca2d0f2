#include "stream/decode/json_row_parser.h"

#include <bit>
#include <cstring>

#include "base/limits.h"
#include "stream/decode/flat_object.h"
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

// As ==, but with the word's length known to the compiler, so that it makes no call.
[[gnu::always_inline]] inline bool Is(std::string_view token, std::string_view word) {
  return token.size() == word.size() && std::memcmp(token.data(), word.data(), word.size()) == 0;
}

// `token` is the value as it was written.
[[gnu::noinline]] bool AppendScalar(const Scalar& scalar, std::string_view token, ColumnBuilder& column) {
  if (!column.rule().json_text || scalar.kind == DatumKind::kNull) return column.Append(scalar);
  column.AppendBytes(token);
  return true;
}

// For a scalar token with no escape, in a padded text.
[[gnu::always_inline]] inline bool AppendToken(std::string_view token, ColumnBuilder& column) {
  const Shortcut shortcut = column.shortcut();
  if (token.front() == '"') {
    const std::string_view text(token.data() + 1, token.size() - 2);
    if (shortcut == Shortcut::kString) {
      column.AppendPaddedBytes(text);
      return true;
    }
    if (int32_t days = 0; shortcut == Shortcut::kDate && ParseUsualDate(text, days)) {
      column.AppendFixed(days);
      return true;
    }
    return (shortcut == Shortcut::kTimestamp && column.AppendTimestamp(text)) ||
           AppendScalar({.kind = DatumKind::kString, .text = text}, token, column);
  }
  if (int64_t integer = 0; shortcut == Shortcut::kLong && ParsePaddedInteger(token, integer)) {
    column.AppendFixed(integer);
    return true;
  }
  if (double real = 0; shortcut == Shortcut::kDouble && ParsePaddedDecimal(token, real)) {
    column.AppendFixed(real);
    return true;
  }
  if (Is(token, "null")) {
    column.AppendNulls(1);
    return !column.rule().field.required;
  }
  if (Is(token, "true") || Is(token, "false")) {
    if (shortcut != Shortcut::kBoolean)
      return AppendScalar({.kind = DatumKind::kBoolean, .text = token}, token, column);
    column.AppendFixed(token.front() == 't');
    return true;
  }
  return IsJsonNumber(token) && AppendScalar({.kind = DatumKind::kNumber, .text = token}, token, column);
}

// In the order of the columns, where the processor can foresee each one's type however the keys are ordered.
[[gnu::always_inline]] inline bool AppendTokens(const ScalarTokens& tokens, ColumnBuilder& column) {
  const int64_t row = column.length();
  for (uint64_t left = tokens.positions; left != 0; left &= left - 1) {
    const int position = std::countr_zero(left);
    ColumnBuilder& child = column.child(position);
    if (!child.MoveTo(row) || !AppendToken({tokens.starts[position], tokens.ends[position]}, child)) return false;
  }
  return true;
}

}  // namespace

[[gnu::flatten]] bool JsonRowParser::Append(std::string_view text, ColumnBuilder& root) {
  constexpr uint32_t kPatience = 8;
  constexpr uint32_t kRecordsBetweenTries = 64;
  cells_ = 0;
  if (since_flat_ < kPatience || since_flat_ % kRecordsBetweenTries == 0) {
    if (ScalarTokens tokens; SplitFlatObject(text, root, tokens)) {
      since_flat_ = 0;
      return AppendTokens(tokens, root);
    }
  }
  ++since_flat_;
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

[[gnu::flatten]] bool JsonRowParser::AppendFields(simdjson::ondemand::object& object, ColumnBuilder& column) {
  const int64_t row = column.length();
  ScalarTokens tokens;
  for (auto result : object) {
    // Taking the field out of its result as a whole makes GCC copy it through memory, at a fifth of all ingest time.
    std::string_view key;
    if (!Get(has_escapes_ ? result.unescaped_key() : result.escaped_key(), key)) return false;
    JsonValue value = result.value().value_unsafe();
    const int32_t position = column.FindChild(key);
    if (position == Column::kNone) return false;
    const std::string_view token = value.raw_json_token();
    if (tokens.CanTake(position) && !has_escapes_ && IsScalarToken(token)) [[likely]] {
      tokens.Set(position, token.begin(), token.end());
      continue;
    }
    JsonValue copy = value;  // So that `value` can stay in registers.
    if (!column.child(position).MoveTo(row) || !AppendValue(copy, column.child(position))) return false;
  }
  return AppendTokens(tokens, column);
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
