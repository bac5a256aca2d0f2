#pragma once

#include "avro/container.h"
#include "spec/ddl.h"
#include "spec/manifest.h"
#include "spec/update.h"

namespace calve {

inline TableMetadata Updated(const TableMetadata& table, const std::vector<Update>& updates, int64_t now_ms = 1000) {
  return ApplyUpdates(table, updates, now_ms);
}

inline TableMetadata SampleTable(int version, std::string_view columns = "id INT, ts TIMESTAMP, tags MAP<STRING, INT>",
                                 std::string_view partitioning = "id, day(ts)") {
  const Schema schema{.fields = ParseColumnList(columns).fields};
  return Updated({}, CreationUpdates({.schema = schema,
                                      .spec = BindPartitionTerms(ParsePartitionTerms(partitioning), schema),
                                      .properties = {{"format-version", std::to_string(version)}}},
                                     "9c12d441-03fe-4693-9a96-a0705ddf69c1", "/t"));
}

// A child of main's head that adds ten rows.
inline update::AddSnapshot NextSnapshot(const TableMetadata& table, SnapshotId id, int64_t timestamp_ms = 1000) {
  Snapshot snapshot{
      .id = id, .timestamp_ms = timestamp_ms, .manifest_list = "/t/list.avro", .operation = Operation::kAppend};
  if (table.Head() != nullptr) snapshot.parent_id = table.Head()->id;
  if (table.format_version >= 2) snapshot.sequence_number = table.last_sequence_number + 1;
  if (table.format_version >= 3) {
    snapshot.first_row_id = table.next_row_id;
    snapshot.added_rows = 10;
  }
  return {std::make_shared<Snapshot>(snapshot)};
}

inline update::SetSnapshotRef MoveMain(SnapshotId id) { return {.name = "main", .ref = {.snapshot_id = id}}; }

inline TableMetadata Appended(const TableMetadata& table, SnapshotId id, int64_t now_ms = 1000) {
  return Updated(table, {NextSnapshot(table, id, now_ms), MoveMain(id)}, now_ms);
}

inline DataFile SampleFile(Partition partition = {int64_t{1}, int64_t{-1}}) {
  return {.location = "/t/a%2Fb.parquet",
          .partition = std::move(partition),
          .record_count = 10,
          .file_size = 999,
          .metrics = {{.field_id = 1, .values = 10, .nulls = 0, .lower = "aaaa", .upper = "zzzz"},
                      {.field_id = 2, .size = 80, .nans = 1, .lower = ""},
                      {.field_id = 2'147'483'546, .values = 3}},
          .split_offsets = {4, 500}};
}

// As snapshot 7 would commit it, with sequence number 5 and row ids from 100.
inline ManifestWriter::Result CommittedManifest(const TableMetadata& table, const std::vector<ManifestEntry>& entries,
                                                ManifestContent content = ManifestContent::kData) {
  ManifestWriter writer(table, table.default_spec_id, content, 7);
  for (const ManifestEntry& entry : entries) writer.Add(entry);
  ManifestWriter::Result manifest = writer.Finish("/t/m.avro");
  ManifestFile& file = manifest.file;
  file.sequence_number = table.format_version >= 2 ? 5 : 0;
  if (file.min_sequence_number == kUnassignedSequenceNumber) file.min_sequence_number = file.sequence_number;
  if (table.format_version >= 3 && content == ManifestContent::kData) file.first_row_id = 100;
  return manifest;
}

inline std::vector<ManifestEntry> EntriesOf(const ManifestWriter::Result& manifest, const TableMetadata& table,
                                            const ManifestReadOptions& options = {}) {
  std::vector<ManifestEntry> entries;
  ReadManifest(
      manifest.bytes, manifest.file, table, [&entries](ManifestEntry& entry) { entries.push_back(entry); }, options);
  return entries;
}

// An Avro file of one block, so that changes to it reach the decoder, not just the decompressor.
inline std::string Uncompressed(const std::string& file) {
  avro::ContainerReader reader(file);
  avro::ContainerWriter writer(reader.metadata().at("avro.schema"), avro::Codec::kNull, {}, {});
  const avro::Block block = reader.NextBlock().value();
  writer.encoder().Fixed(block.bytes);
  for (int64_t i = 0; i < block.records; ++i) writer.EndRecord();
  return writer.Finish();
}

}  // namespace calve
