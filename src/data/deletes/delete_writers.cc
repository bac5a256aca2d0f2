#include "data/deletes/delete_writers.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "data/data_locations.h"
#include "spec/encryption.h"
#include "spec/metadata_columns.h"
#include "spec/puffin.h"
#include "storage/encryption/gcm_stream.h"

namespace calve {
namespace {

constexpr int64_t kDeleteWriterBytes = int64_t{32} << 20;
constexpr int64_t kPositionsPerBatch = 8192;

// An unpartitioned target for delete files with these columns.
WriteTarget DeleteTarget(const WriteTarget& data, Schema schema) {
  constexpr std::string_view kDeletePrefix = "write.delete.";
  WriteTarget target{.storage = data.storage,
                     .table_location = data.table_location,
                     .properties = data.properties,
                     .schema = std::move(schema)};
  target.properties["write.target-file-size-bytes"] = std::to_string(64 << 20);
  for (const auto& [key, value] : data.properties) {
    if (key.starts_with(kDeletePrefix)) target.properties["write." + key.substr(kDeletePrefix.size())] = value;
  }
  return target;
}

Batch PositionBatch(const Schema& schema, const std::string& location, std::vector<int64_t> positions) {
  const int64_t count = std::ssize(positions);
  return arrow::RecordBatch::Make(
      ToArrowSchema(schema), count,
      {ConstantColumn(schema.fields[0].type, location, count),
       std::make_shared<arrow::Int64Array>(count, arrow::Buffer::FromVector(std::move(positions)))});
}

void WritePositions(FanoutWriter& writer, const Schema& schema, const DeletedRows& deletes) {
  int64_t left = deletes.positions.size();
  std::vector<int64_t> waiting;
  for (int64_t begin = 0; left > 0; begin += kPositionsPerBatch) {
    const std::vector<int64_t> next = deletes.positions.Between(begin, begin + kPositionsPerBatch);
    waiting.append_range(next);
    left -= std::ssize(next);
    if (left == 0 || std::ssize(waiting) >= kPositionsPerBatch) {
      writer.Write(PositionBatch(schema, deletes.file->location, std::exchange(waiting, {})));
    }
  }
}

}  // namespace

std::vector<DataFile> WritePositionDeletes(const WriteTarget& target, std::string name_prefix,
                                           std::span<const DeletedRows> deletes) {
  const Schema schema{.fields = PositionDeleteColumns()};
  WriteTarget own = DeleteTarget(target, schema);
  // Readers match delete files to data files by the bounds of the path, so those are never cut.
  std::erase_if(own.properties, [](const auto& entry) { return entry.first.starts_with("write.metadata.metrics."); });
  own.properties["write.metadata.metrics.default"] = "full";

  std::vector<const DeletedRows*> sorted;
  sorted.reserve(deletes.size());
  for (const DeletedRows& rows : deletes) sorted.push_back(&rows);
  std::ranges::sort(sorted, {}, [](const DeletedRows* rows) -> std::string_view { return rows->file->location; });
  FanoutWriter writer(std::move(own), std::move(name_prefix), kDeleteWriterBytes);
  for (const DeletedRows* rows : sorted) WritePositions(writer, schema, *rows);

  std::vector<DataFile> files = writer.Close();
  for (DataFile& file : files) {
    const DataFile& data = *deletes.front().file;
    file.content = FileContent::kPositionDeletes;
    file.spec_id = data.spec_id;
    file.partition = data.partition;
    if (deletes.size() == 1) file.referenced_data_file = data.location;
  }
  return files;
}

// Each vector has a Puffin file to itself: Iceberg Java's expiry can delete a whole file when one vector in it goes.
DataFile WriteDeletionVector(const WriteTarget& target, std::string name_prefix, const DeletedRows& deletes) {
  const DataFile& data = *deletes.file;
  const int64_t count = deletes.positions.size();
  PuffinWriter puffin;
  const PuffinBlob blob =
      puffin.Add({.type = "deletion-vector-v1",
                  .snapshot_id = -1,
                  .sequence_number = -1,
                  .fields = {kPositionColumnId},
                  .properties = {{"referenced-data-file", data.location}, {"cardinality", std::to_string(count)}}},
                 deletes.positions.ToBlob(), /*compress=*/false);
  std::string bytes = puffin.Finish().bytes;
  std::string key_metadata;
  if (!MasterKeyOf(target.properties).empty())
    key_metadata = EncryptWholeFile(bytes, DataKeyBytesOf(target.properties));
  std::string location = DataLocations(DeleteTarget(target, {}), std::move(name_prefix)).Next({}, FileFormat::kPuffin);
  target.storage->WriteFile(location, bytes);
  return {.content = FileContent::kPositionDeletes,
          .location = std::move(location),
          .format = FileFormat::kPuffin,
          .spec_id = data.spec_id,
          .partition = data.partition,
          .record_count = count,
          .file_size = std::ssize(bytes),
          .key_metadata = std::move(key_metadata),
          .referenced_data_file = data.location,
          .content_offset = blob.offset,
          .content_size = blob.length};
}

std::vector<DataFile> WriteEqualityDeletes(const WriteTarget& target, std::string name_prefix,
                                           const std::vector<FieldId>& key, std::span<const Batch> keys) {
  Assert(target.spec.fields.empty(), "equality deletes are unpartitioned");
  FanoutWriter writer(DeleteTarget(target, target.schema), std::move(name_prefix), kDeleteWriterBytes);
  for (const Batch& batch : keys) writer.Write(batch);
  std::vector<DataFile> files = writer.Close();
  for (DataFile& file : files) {
    file.content = FileContent::kEqualityDeletes;
    file.spec_id = target.spec.id;
    file.equality_ids = key;
  }
  return files;
}

}  // namespace calve
