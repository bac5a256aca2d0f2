#include "stream/cdc/metadata.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "data/output/json_text.h"
#include "stream/cdc/time_counts.h"
#include "stream/format/metadata_names.h"

namespace calve {
namespace {

bool IsBinaryColumn(const ColumnsView& table, std::string_view name) {
  const int32_t position = table.columns.front().FindChild(name);
  return position != Column::kNone &&
         table.columns[table.columns.front().children[position]].rule.type() == TypeId::kBinary;
}

Type HeadersType() {
  return ListType(0, StructType({{.name = "key", .type = Primitive(TypeId::kString)},
                                 {.name = "value", .type = Primitive(TypeId::kBinary)}}));
}

}  // namespace

MetadataWriter::MetadataWriter(const std::vector<std::string>& names) {
  constexpr std::string_view kHeaderPrefix = "headers.";
  for (const std::string& name : names) {
    Item& item = items_.emplace_back(Item{.column = MetadataColumn(name)});
    const auto is_of_message = [&](Kind kind, Type type) {
      item.kind = kind;
      message_fields_.push_back({.name = item.column, .type = std::move(type)});
    };
    if (name == "key") is_of_message(Kind::kKey, Primitive(TypeId::kString));
    if (name == "headers") is_of_message(Kind::kHeaders, HeadersType());
    if (name == "timestamp") is_of_message(Kind::kTimestamp, Primitive(TypeId::kTimestampTz));
    if (name == "topic") is_of_message(Kind::kTopic, Primitive(TypeId::kString));
    if (name == "partition") is_of_message(Kind::kPartition, Primitive(TypeId::kInt));
    if (name == "offset") is_of_message(Kind::kOffset, Primitive(TypeId::kLong));
    if (name == "op") item.kind = Kind::kOp;
    if (name.starts_with(kHeaderPrefix)) {
      is_of_message(Kind::kHeader, Primitive(TypeId::kString));
      item.header = name.substr(kHeaderPrefix.size());
    }
    if (item.kind == Kind::kField) item.field.emplace(name);
  }
}

bool MetadataWriter::HasColumn(std::string_view name) const {
  return std::ranges::contains(items_, name, &Item::column);
}

bool MetadataWriter::IsOfMessage(std::string_view column) const {
  return std::ranges::contains(message_fields_, column, &Field::name);
}

Verdict MetadataWriter::Write(const RawRecord& record, std::string_view json, RowAction action,
                              const ColumnsView& table) {
  text_ = "{";
  for (Item& item : items_) {
    if (item.kind == Kind::kField) {
      const std::optional<std::string_view> raw = json.empty() ? std::nullopt : item.field->Raw(json);
      if (!raw) continue;
      BeginMember(item);
      text_ += *raw;
    } else if (item.kind == Kind::kOp) {
      if (action == RowAction::kNone) continue;
      BeginMember(item);
      text_ += {'"', static_cast<char>(action), '"'};
    } else if (record.message != nullptr) {
      if (Verdict refusal = WriteOfMessage(item, record, table)) return refusal;
    }
  }
  text_ += '}';
  text_.append(kChunkPadding, ' ');
  return std::nullopt;
}

void MetadataWriter::BeginMember(const Item& item) {
  if (text_.size() > 1) text_ += ',';
  AppendJsonString(item.column, text_);
  text_ += ':';
}

Verdict MetadataWriter::WriteOfMessage(const Item& item, const RawRecord& record, const ColumnsView& table) {
  const Message& message = *record.message;
  if (item.kind == Kind::kKey) return message.key ? WriteKey(item, *message.key, table) : std::nullopt;
  if (item.kind == Kind::kTopic) return WriteText(item, record.partition->topic, table);
  if (item.kind == Kind::kHeader) {
    const std::optional<std::string_view> value = LastHeader(message, item.header);
    return value ? WriteText(item, *value, table) : std::nullopt;
  }
  if (item.kind == Kind::kTimestamp) {
    if (!message.timestamp_ms) return std::nullopt;
    const std::optional<std::string> time = TimestampText(*message.timestamp_ms, 1'000'000);
    if (!time) return Refuse("the message's timestamp, {}, is out of range", *message.timestamp_ms);
    return WriteText(item, *time + "Z", table);
  }
  BeginMember(item);
  if (item.kind == Kind::kHeaders) {
    WriteHeaders(message);
  } else {
    AppendNumber(item.kind == Kind::kOffset ? message.offset : record.partition->partition, text_);
  }
  return std::nullopt;
}

Verdict MetadataWriter::WriteKey(const Item& item, std::string_view key, const ColumnsView& table) {
  if (IsBinaryColumn(table, item.column)) return WriteText(item, key, table);
  if (Verdict refusal = key_.OpenCopy(key, table.format.payloads.get())) {
    return Refuse("the message's key: {}", refusal->reason);
  }
  if (key_.is_as_it_came() || !key_.text().starts_with('"')) return WriteText(item, key_.text(), table);
  BeginMember(item);
  text_ += key_.text();
  return std::nullopt;
}

Verdict MetadataWriter::WriteText(const Item& item, std::string_view bytes, const ColumnsView& table) {
  const bool is_binary = IsBinaryColumn(table, item.column);
  if (!is_binary && !IsUtf8(bytes)) {
    return Refuse("column {} is not binary, and {} is not UTF-8. --schema {} declares it so in a new table",
                  Quote(item.column), Quote(bytes), ShellWord(item.column + " BINARY"));
  }
  BeginMember(item);
  is_binary ? AppendJsonString(ToHex(bytes), text_) : AppendJsonString(bytes, text_);
  return std::nullopt;
}

void MetadataWriter::WriteHeaders(const Message& message) {
  text_ += '[';
  for (const MessageHeader& header : message.headers) {
    text_ += &header == message.headers.data() ? R"({"key":)" : R"(,{"key":)";
    AppendJsonString(header.name, text_);
    text_ += R"(,"value":)";
    text_ += header.value ? Format(R"("{}")", ToHex(*header.value)) : "null";
    text_ += '}';
  }
  text_ += ']';
}

}  // namespace calve
