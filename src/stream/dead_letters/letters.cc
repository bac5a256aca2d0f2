#include "stream/dead_letters/letters.h"

#include <arrow/builder.h>
#include <arrow/record_batch.h>
#include <arrow/table_builder.h>

#include <utility>

#include "data/arrow_status.h"
#include "spec/encryption.h"
#include "storage/encryption/sealing.h"
#include "stream/format/encoding.h"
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

// Bytes that are not UTF-8 are shown as escapes.
std::string AsText(std::string_view bytes) {
  if (IsUtf8(bytes)) return std::string(bytes);
  std::string text;
  for (const char& byte : bytes)
    text += static_cast<unsigned char>(byte) < 0x80 ? std::string(1, byte) : "\\x" + ToHex({&byte, 1});
  return text;
}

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
    json["headers"].push_back(StreamJson::array({AsText(name), HexOrNull(value)}));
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

const Schema& LetterSchema() {
  static const Schema kSchema = [] {
    Schema schema;
    const auto add = [&](const char* name, TypeId type, const char* doc) {
      const auto id = static_cast<FieldId>(schema.fields.size()) + 1;
      schema.fields.push_back({.id = id, .name = name, .type = Primitive(type), .doc = doc});
    };
    add("number", TypeId::kLong, "Counts up from 1, in the order of arrival");
    add("time", TypeId::kTimestampTz, "When the record was refused");
    add("stream", TypeId::kString, "");
    add("source", TypeId::kString, "");
    add("line", TypeId::kLong, "From 1; in a typed format, the row");
    add("position", TypeId::kLong, "The byte of the source's text, or the row, from 0");
    add("reason", TypeId::kString, "");
    add("raw", TypeId::kBinary, "The record as it came, which a retry decodes");
    add("text", TypeId::kString, "The same, for reading");
    add("format", TypeId::kString, "How the record is to be decoded");
    return schema;
  }();
  return kSchema;
}

TableName LetterTableName(const TableName& table) {
  return {.space = table.space, .name = table.name + "_dead_letters"};
}

LetterWriter::LetterWriter(std::shared_ptr<Storage> storage, const Properties& of_table, std::string folder,
                           std::string stream, Runtime runtime)
    : target_{.storage = std::move(storage),
              .properties = {{"write.data.path", std::move(folder)},
                             {"write.parquet.compression-codec", "zstd"},
                             {"write.target-file-size-bytes", std::to_string(INT64_MAX)}},
              .schema = LetterSchema()},
      stream_(std::move(stream)),
      runtime_(std::move(runtime)) {
  target_.properties.merge(EncryptionPropertiesOf(of_table));
}

LetterWriter::~LetterWriter() = default;

void LetterWriter::Add(const Letter& letter) {
  ++count_;
  waiting_.push_back(letter);
  waiting_bytes_ += letter.raw.size() + (letter.format->names.size() * 32) + 512;
  if (const auto& message = letter.format->message) {
    waiting_bytes_ += message->key ? message->key->size() : 0;
    for (const auto& [name, value] : message->headers) waiting_bytes_ += name.size() + (value ? value->size() : 0);
  }
  if (waiting_bytes_ >= size_t{1} << 20) Flush();
}

void LetterWriter::Flush() {
  if (waiting_.empty()) return;
  const auto builder =
      Unwrap(arrow::RecordBatchBuilder::Make(ToArrowSchema(LetterSchema()), arrow::default_memory_pool()));
  const auto put_text = [&](LetterColumn column, std::string_view text) {
    Check(builder->GetFieldAs<arrow::BinaryBuilder>(column)->Append(text));
  };
  const InputFormat* described = nullptr;
  std::string format;
  for (const Letter& letter : waiting_) {
    if (std::exchange(described, letter.format.get()) != letter.format.get()) format = FormatToJson(*described);
    Check(builder->GetField(kLetterNumber)->AppendNull());
    Check(builder->GetFieldAs<arrow::TimestampBuilder>(kLetterTime)->Append(runtime_.clock->WallMillis() * 1000));
    Check(builder->GetFieldAs<arrow::Int64Builder>(kLetterLine)->Append(letter.line));
    Check(builder->GetFieldAs<arrow::Int64Builder>(kLetterPosition)->Append(letter.position));
    put_text(kLetterStream, stream_);
    put_text(kLetterSource, AsText(letter.source));
    put_text(kLetterReason, AsText(letter.reason));
    put_text(kLetterRaw, letter.raw);
    put_text(kLetterText, AsText(letter.raw));
    put_text(kLetterFormat, format);
  }
  waiting_.clear();
  waiting_bytes_ = 0;
  if (!writer_) writer_ = std::make_unique<FanoutWriter>(target_, runtime_.random->Uuid(), int64_t{16} << 20);
  writer_->Write(Unwrap(builder->Flush()));
}

std::optional<StagedLetters> LetterWriter::Close() {
  Flush();
  if (!writer_) return std::nullopt;
  const std::vector<DataFile> files = std::exchange(writer_, nullptr)->Close();
  Assert(files.size() == 1, "a checkpoint's letters make one file");
  return StagedLetters{
      .location = files[0].location,
      .size = files[0].file_size,
      .count = std::exchange(count_, 0),
      .sealed_key = SealBytes(*target_.storage, MasterKeyOf(target_.properties), files[0].key_metadata)};
}

std::string FormatToJson(const InputFormat& format) {
  // A row of a typed format is kept as JSON.
  // Version 1 has neither messages nor envelopes.
  const bool is_of_old_kind = !format.message && !IsEnvelope(format.kind.value_or(FormatKind::kJson));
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
