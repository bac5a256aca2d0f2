#include "stream/decode/json_tree.h"

#include "base/limits.h"
#include "base/text.h"
#include "stream/format/cells.h"
#include "stream/source/chunk.h"

namespace calve {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(kChunkPadding >= simdjson::SIMDJSON_PADDING);

simdjson::error_code ReadTree(ondemand::value& value, Datum& out, int32_t depth) {
  ondemand::json_type type{};
  SIMDJSON_TRY(value.type().get(type));
  if (type != ondemand::json_type::object && type != ondemand::json_type::array)
    return ReadScalar(value, type, out.value);
  if (depth >= ProcessLimits().nesting) return simdjson::DEPTH_ERROR;
  if (type == ondemand::json_type::array) {
    out.value.kind = DatumKind::kArray;
    for (auto result : value.get_array()) {
      ondemand::value item;
      SIMDJSON_TRY(result.get(item));
      SIMDJSON_TRY(ReadTree(item, out.items.emplace_back(), depth + 1));
    }
    return simdjson::SUCCESS;
  }
  out.value.kind = DatumKind::kObject;
  ondemand::object object;
  SIMDJSON_TRY(value.get_object().get(object));
  for (auto result : object) {
    ondemand::field field;
    SIMDJSON_TRY(std::move(result).get(field));
    Datum& item = out.items.emplace_back();
    SIMDJSON_TRY(field.unescaped_key().get(item.key));
    SIMDJSON_TRY(ReadTree(field.value(), item, depth + 1));
  }
  return simdjson::SUCCESS;
}

std::string Explain(simdjson::error_code error) {
  switch (error) {
    case simdjson::DEPTH_ERROR:
      return Format("it is nested past the limit of {} levels, which --max-nesting raises", ProcessLimits().nesting);
    case simdjson::UTF8_ERROR:
      return "it is not valid UTF-8";
    case simdjson::UNCLOSED_STRING:
      return "a string is not closed";
    case simdjson::UNESCAPED_CHARS:
      return "a string holds a control character that is not escaped";
    case simdjson::STRING_ERROR:
      return "a string holds an invalid escape";
    case simdjson::NUMBER_ERROR:
      return "a number is malformed";
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
      return "it does not end with its closing bracket";
    case simdjson::TRAILING_CONTENT:
      return "more follows the end of the record";
    case simdjson::SCALAR_DOCUMENT_AS_VALUE:
      return "it is not an object";
    case simdjson::TAPE_ERROR:
    case simdjson::INCORRECT_TYPE:
      return "a comma, colon, quote, bracket or value is missing or out of place";
    default:
      return simdjson::error_message(error);
  }
}

}  // namespace

simdjson::error_code ReadScalar(ondemand::value& value, ondemand::json_type type, Scalar& out) {
  if (type == ondemand::json_type::string) {
    out.kind = DatumKind::kString;
    return value.get_string().get(out.text);
  }
  out.text = value.raw_json_token();
  while (!out.text.empty() && static_cast<unsigned char>(out.text.back()) <= ' ' &&
         std::string_view(" \t\r\n").contains(out.text.back())) {
    out.text.remove_suffix(1);
  }
  if (type == ondemand::json_type::number) {
    out.kind = DatumKind::kNumber;
    return IsJsonNumber(out.text) ? simdjson::SUCCESS : simdjson::NUMBER_ERROR;
  }
  out.kind = out.text == "null" ? DatumKind::kNull : DatumKind::kBoolean;
  const bool known = out.kind == DatumKind::kNull || out.text == "true" || out.text == "false";
  return known ? simdjson::SUCCESS : simdjson::TAPE_ERROR;
}

std::optional<std::string> JsonTreeParser::Parse(std::string_view text) {
  root_ = {};
  ondemand::document document;
  ondemand::value value;
  simdjson::error_code error = parser_.iterate(text, text.size() + kChunkPadding).get(document);
  if (error == simdjson::SUCCESS) error = document.get_value().get(value);
  if (error == simdjson::SUCCESS) error = ReadTree(value, root_, 0);
  if (error == simdjson::SUCCESS && !document.at_end()) error = simdjson::TRAILING_CONTENT;
  if (error == simdjson::SUCCESS) return std::nullopt;
  return Format("{} JSON: {}: {}", error == simdjson::DEPTH_ERROR ? "refused" : "malformed", Explain(error),
                Quote(Trim(text)));
}

}  // namespace calve
