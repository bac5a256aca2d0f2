#include "flink/sink/writer_result.h"

#include <algorithm>
#include <utility>

#include "spec/manifest.h"
#include "stream/keyed/binary_form.h"
#include "table/locations.h"

namespace calve {
namespace {

constexpr std::string_view kResultMagic = "calve-flink-result-1";
constexpr std::string_view kResultName = "a Flink writer's result";

template <typename Codec, typename Piece>
void CodePiece(Codec& codec, Piece& piece) {
  codec.Array(piece.kinds);
  codec.Array(piece.keys.bytes);
  codec.Array(piece.keys.ends);
  codec.Array(piece.places);
}

bool KnowsLayout(const TableMetadata& table, const WriterResult& result) {
  return std::ranges::contains(table.schemas, result.schema_id, &Schema::id) &&
         std::ranges::contains(table.specs, result.spec_id, &PartitionSpec::id);
}

}  // namespace

std::string EncodeResult(const TableMetadata& table, const WriterResult& result) {
  ManifestWriter manifest(table, result.spec_id, ManifestContent::kData, 0);
  for (const DataFile& file : result.files) manifest.Add({.file = file});

  BinaryWriter writer(kResultMagic);
  writer.Array(table.uuid);
  writer.Number(result.schema_id);
  writer.Number(result.spec_id);
  writer.Array(manifest.Finish(std::string(kResultName)).bytes);
  if (result.keys) {
    writer.Array(result.keys->key);
    writer.Array(result.keys->lanes);
    writer.Number(result.keys->segments.size());
    for (const std::string& segment : result.keys->segments) writer.Array(segment);
    for (const KeyLogPiece& piece : result.keys->pieces) CodePiece(writer, piece);
  }
  return writer.Finish();
}

WriterResult DecodeResult(Table& table, std::string_view bytes) {
  BinaryReader reader(bytes, kResultMagic, kResultName);
  if (reader.Bytes() != table.metadata().uuid) {
    Fail(ErrorKind::kNotFound, "the table {} has been replaced by another of the same name", table.Label());
  }
  WriterResult result;
  result.schema_id = static_cast<int32_t>(reader.Number());
  result.spec_id = static_cast<int32_t>(reader.Number());
  if (!KnowsLayout(table.metadata(), result)) table.Refresh();
  if (!KnowsLayout(table.metadata(), result)) {
    Fail(ErrorKind::kConflict, "{} no longer has the schema or partitioning that the job began with", table.Label());
  }
  const ManifestFile manifest{.location = std::string(kResultName), .spec_id = result.spec_id};
  ReadManifest(std::string(reader.Bytes()), manifest, table.metadata(),
               [&](ManifestEntry& entry) { result.files.push_back(std::move(entry.file)); });
  if (reader.at_end()) return result;

  KeyLog log;
  reader.Array(log.key);
  reader.Array(log.lanes);
  log.segments.resize(reader.Number());
  for (std::string& segment : log.segments) reader.Array(segment);
  while (!reader.at_end()) CodePiece(reader, log.pieces.emplace_back());
  result.keys = std::make_shared<const KeyLog>(std::move(log));
  return result;
}

std::string PendingFolderOf(const Table& table) {
  return JoinLocation(PrivateFolder(table.metadata()), kPendingFolder);
}

}  // namespace calve
