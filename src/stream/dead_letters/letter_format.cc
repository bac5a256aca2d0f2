#include "stream/dead_letters/letter_format.h"

#include <memory>
#include <optional>

#include "base/error.h"
#include "stream/progress/position_json.h"
#include "stream/source/kept_message.h"

namespace calve {

// NOLINTBEGIN: the macros' own code.
NLOHMANN_JSON_SERIALIZE_ENUM(Framing, {{Framing::kJsonLines, "json"},
                                       {Framing::kJsonDocuments, "json-documents"},
                                       {Framing::kCsv, "csv"},
                                       {Framing::kTextLines, "text"},
                                       {Framing::kMessages, "message"}})
NLOHMANN_JSON_SERIALIZE_ENUM(FormatKind, {{FormatKind::kJson, "json"},
                                          {FormatKind::kAuto, "auto"},
                                          {FormatKind::kDebezium, "debezium"},
                                          {FormatKind::kCanal, "canal"},
                                          {FormatKind::kMaxwell, "maxwell"},
                                          {FormatKind::kText, "text"},
                                          {FormatKind::kBinary, "binary"},
                                          {FormatKind::kAvro, "avro"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Encoding, {{Encoding::kUtf8, "utf-8"},
                                        {Encoding::kWindows1252, "windows-1252"},
                                        {Encoding::kAuto, "either"}})
NLOHMANN_JSON_SERIALIZE_ENUM(DecimalMark, {{DecimalMark::kUnknown, nullptr},
                                           {DecimalMark::kPoint, "point"},
                                           {DecimalMark::kComma, "comma"},
                                           {DecimalMark::kMixed, "mixed"}})
NLOHMANN_JSON_SERIALIZE_ENUM(DateOrder, {{DateOrder::kUnknown, nullptr},
                                         {DateOrder::kDayFirst, "dmy"},
                                         {DateOrder::kMonthFirst, "mdy"}})
// NOLINTEND

namespace {

constexpr int kLetterFormatVersion = 2;

StreamJson HexOrNull(const std::optional<std::string>& bytes) {
  return bytes ? StreamJson(ToHex(*bytes)) : StreamJson();
}

std::optional<std::string> BytesOrNothing(const StreamJson& hex) {
  if (hex.is_null()) return std::nullopt;
  std::optional<std::string> bytes = FromHex(hex.get<std::string>());
  if (!bytes) Fail(ErrorKind::kInvalid, "a dead letter's format is damaged: {} is not hex", hex.dump());
  return bytes;
}

StreamJson MessageToJson(const KeptMessage& message) {
  StreamJson json = {{"topic", message.partition.topic}, {"partition", message.partition.partition},
                     {"offset", message.offset},         {"key", HexOrNull(message.key)},
                     {"headers", StreamJson::array()},   {"tombstone", message.is_tombstone}};
  if (message.timestamp_ms) json["timestamp-ms"] = *message.timestamp_ms;
  for (const auto& [name, value] : message.headers) {
    json["headers"].push_back(StreamJson::array({ReadableText(name), HexOrNull(value)}));
  }
  return json;
}

KeptMessage MessageFromJson(const StreamJson& json) {
  KeptMessage message{.partition = {.topic = json.at("topic"), .partition = json.at("partition")},
                      .offset = json.at("offset"),
                      .key = BytesOrNothing(json.at("key")),
                      .is_tombstone = json.at("tombstone")};
  if (json.contains("timestamp-ms")) message.timestamp_ms = json.at("timestamp-ms").get<int64_t>();
  for (const StreamJson& header : json.at("headers")) {
    message.headers.emplace_back(header.at(0).get<std::string>(), BytesOrNothing(header.at(1)));
  }
  return message;
}

}  // namespace

std::string ReadableText(std::string_view bytes) {
  if (IsUtf8(bytes)) return std::string(bytes);
  std::string text;
  for (const char& byte : bytes)
    text += static_cast<unsigned char>(byte) < 0x80 ? std::string(1, byte) : "\\x" + ToHex({&byte, 1});
  return text;
}

std::string FormatToJson(const InputFormat& format) {
  // Version 1 has neither messages nor envelopes.
  const bool is_of_old_kind = !format.message && !IsEnvelope(format.kind.value_or(FormatKind::kJson));
  // A row of a typed format is kept as JSON.
  StreamJson json = {{"version", is_of_old_kind ? 1 : kLetterFormatVersion},
                     {"framing", format.framing == Framing::kRows ? Framing::kJsonLines : format.framing},
                     {"encoding", format.encoding}};
  if (format.kind) json["format"] = *format.kind;
  if (format.message) json["message"] = MessageToJson(*format.message);
  for (const auto& [name, text] : format.constants) json["constants"][name] = text ? StreamJson(*text) : StreamJson();
  if (format.framing != Framing::kCsv) return json.dump();
  json["delimiter"] = std::string(1, format.dialect.delimiter);
  json["quote"] = format.dialect.quote ? std::string(1, *format.dialect.quote) : "";
  json["short-rows"] = format.short_rows;
  if (format.null_text) json["null"] = *format.null_text;
  for (size_t index = 0; index < format.names.size(); ++index) {
    json["columns"].push_back({format.names[index], format.styles[index].decimal, format.styles[index].dates});
  }
  return json.dump(-1, ' ', false, StreamJson::error_handler_t::replace);
}

InputFormat FormatFromJson(std::string_view text) {
  return ReadVersioned(text, kLetterFormatVersion, "a dead letter's format", [](const StreamJson& json) {
    InputFormat format{.framing = json.at("framing"), .encoding = json.at("encoding")};
    format.kind = json.value("format", FormatKind::kJson);
    if (format.framing == Framing::kMessages) {
      format.message = std::make_shared<KeptMessage>(MessageFromJson(json.at("message")));
    }
    const StreamJson constants = json.value("constants", StreamJson::object());
    for (const auto& [name, value] : constants.items()) {
      format.constants.emplace_back(name, value.is_null() ? std::nullopt : std::optional<std::string>(value));
    }
    if (format.framing != Framing::kCsv) return format;
    const std::string quote = json.at("quote");
    format.dialect = {.delimiter = json.at("delimiter").get<std::string>()[0],
                      .quote = quote.empty() ? std::nullopt : std::optional(quote[0])};
    format.short_rows = json.at("short-rows");
    if (json.contains("null")) format.null_text = json.at("null");
    for (const StreamJson& column : json.at("columns")) {
      format.names.push_back(column.at(0));
      format.styles.push_back({.decimal = column.at(1), .dates = column.at(2)});
    }
    return format;
  });
}

}  // namespace calve
