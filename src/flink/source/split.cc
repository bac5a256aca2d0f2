#include "flink/source/split.h"

#include <bit>
#include <utility>

#include "base/error.h"
#include "spec/codec/json.h"
#include "spec/value_codec.h"

namespace calve::jni {
namespace {

// A letter for the alternative, so that no schema is needed to read it.
std::string TaggedValue(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "t" : "f";
  if (const auto* number = std::get_if<int64_t>(&value)) return Format("i{}", *number);
  if (const auto* real = std::get_if<double>(&value)) return Format("r{}", std::bit_cast<int64_t>(*real));
  if (const auto* unscaled = std::get_if<Int128>(&value)) return "d" + ToHex(DecimalToBytes(*unscaled));
  if (const auto* bytes = std::get_if<std::string>(&value)) return "b" + ToHex(*bytes);
  return "n";
}

Value ReadTaggedValue(const JsonView& json) {
  const std::string_view text = json.String();
  if (text == "n") return {};
  if (text == "t" || text == "f") return text == "t";
  if (text.empty()) json.Reject("expected a partition value");
  if (const std::optional<int64_t> number = ParseInteger(text.substr(1))) {
    if (text[0] == 'i') return *number;
    if (text[0] == 'r') return std::bit_cast<double>(*number);
  }
  std::optional<std::string> bytes = FromHex(text.substr(1));
  if (!bytes || (text[0] != 'd' && text[0] != 'b')) json.Reject("expected a partition value");
  return text[0] == 'd' ? Value(DecimalFromBytes(*bytes)) : Value(*std::move(bytes));
}

// What TaskReader needs of it.
void WriteEntry(JsonWriter& out, const ManifestEntry& entry) {
  const DataFile& file = entry.file;
  out.BeginObject().Member("location", file.location).Member("format", ToString(file.format));
  out.Member("content", std::to_underlying(file.content)).Member("spec", file.spec_id);
  out.Member("rows", file.record_count).Member("size", file.file_size);
  out.MemberIfAny("sequence", entry.sequence_number).MemberIfAny("first-row-id", file.first_row_id);
  out.MemberIfAny("key-metadata", ToHex(file.key_metadata)).MemberIfAny("data-file", file.referenced_data_file);
  out.MemberIfAny("offset", file.content_offset).MemberIfAny("length", file.content_size);
  out.ArrayMember("partition", file.partition,
                  [](JsonWriter& to, const Value& value) { to.String(TaggedValue(value)); });
  if (!file.equality_ids.empty()) WriteIdsMember(out, "equality-ids", file.equality_ids);
  out.EndObject();
}

ManifestEntry ReadEntry(const JsonView& json) {
  const std::optional<FileFormat> format = ParseFileFormat(json.Get("format").String());
  const int32_t content = json.Get("content").Int();
  if (!format || content < 0 || content > std::to_underlying(FileContent::kEqualityDeletes)) {
    json.Reject("an unknown kind of file");
  }
  return {.sequence_number = json.FindLong("sequence"),
          .file = {.content = static_cast<FileContent>(content),
                   .location = json.StringOrEmpty("location"),
                   .format = *format,
                   .spec_id = json.Get("spec").Int(),
                   .partition = ReadArrayMember(json, "partition", ReadTaggedValue),
                   .record_count = json.Get("rows").Long(),
                   .file_size = json.Get("size").Long(),
                   .key_metadata = FromHex(json.StringOrEmpty("key-metadata")).value_or(""),
                   .equality_ids = ReadIdsMember(json, "equality-ids"),
                   .first_row_id = json.FindLong("first-row-id"),
                   .referenced_data_file = json.StringOrEmpty("data-file"),
                   .content_offset = json.FindLong("offset"),
                   .content_size = json.FindLong("length")}};
}

void WritePiece(JsonWriter& out, const FilePiece& piece) {
  WriteEntry(out.BeginObject().Key("data"), piece.task.data);
  out.ArrayMember("deletes", piece.task.deletes, [](JsonWriter& to, const auto& entry) { WriteEntry(to, *entry); });
  out.Member("begin", piece.range.begin).Member("end", piece.range.end).EndObject();
}

FilePiece ReadPiece(const JsonView& json) {
  const auto read_shared = [](const JsonView& item) { return std::make_shared<const ManifestEntry>(ReadEntry(item)); };
  return {.task = {.data = ReadEntry(json.Get("data")), .deletes = ReadArrayMember(json, "deletes", read_shared)},
          .range = {.begin = json.Get("begin").Long(), .end = json.Get("end").Long()}};
}

}  // namespace

std::string SerializeSplit(const SourceSplit& split) {
  JsonWriter out;
  out.BeginObject().Member("table", split.table_uuid);
  if (const auto* files = std::get_if<FilesWork>(&split.work)) {
    out.Member("kind", "files").Member("snapshot", files->snapshot_id).ArrayMember("pieces", files->pieces, WritePiece);
  } else if (const auto* changes = std::get_if<ChangesWork>(&split.work)) {
    out.Member("kind", "changes")
        .MemberIfAny("snapshot", changes->to)
        .Key("skips-history")
        .Bool(changes->skips_history);
  } else {
    const auto& inspection = std::get<InspectionWork>(split.work);
    out.Member("kind", "inspection").MemberIfAny("snapshot", inspection.snapshot_id);
    out.Member("metadata", inspection.metadata_location);
  }
  return out.EndObject().Finish();
}

SourceSplit ParseSplit(std::string_view text) {
  const JsonDocument document(text);
  const JsonView json = document.root();
  SourceSplit split{.table_uuid = json.StringOrEmpty("table")};
  const std::string_view kind = json.Get("kind").String();
  if (kind == "files") {
    split.work = FilesWork{json.Get("snapshot").Long(), ReadArrayMember(json, "pieces", ReadPiece)};
  } else if (kind == "changes") {
    split.work = ChangesWork{json.FindLong("snapshot"), json.Get("skips-history").Bool()};
  } else if (kind == "inspection") {
    split.work = InspectionWork{json.StringOrEmpty("metadata"), json.FindLong("snapshot")};
  } else {
    json.Reject("an unknown kind of split");
  }
  return split;
}

}  // namespace calve::jni
