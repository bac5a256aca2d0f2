#include "table/scan/position_deletes.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "data/arrow_columns.h"
#include "data/file_reader.h"
#include "spec/metadata_columns.h"
#include "storage/encryption/gcm_stream.h"

namespace calve {
namespace {

constexpr int64_t kPositionCacheBytes = int64_t{128} << 20;

PositionSet ReadDeletionVector(Storage& storage, const DataFile& vector) {
  // The length is checked so that a file which has lost its footer, and which other engines refuse, is noticed.
  const auto file = OpenDecrypted(
      storage, {.location = vector.location, .length = vector.file_size, .key_metadata = vector.key_metadata});
  const int64_t offset = vector.content_offset.value_or(0);
  const int64_t size = vector.content_size.value_or(0);
  if (size > file->size() - offset) {
    Fail(ErrorKind::kInvalid, "cannot read {}: the deletion vector at byte {} ends after the file does",
         vector.location, offset);
  }
  PositionSet positions = PositionSet::FromBlob(file->Read(offset, size), vector.location);
  if (positions.size() != vector.record_count) {
    Fail(ErrorKind::kInvalid, "cannot read {}: the deletion vector at byte {} has {}, but the table records {}",
         vector.location, offset, Plural(positions.size(), "position"), FormatCount(vector.record_count));
  }
  return positions;
}

PositionsByPath ReadPositionFile(Storage& storage, const DataFile& file) {
  PositionsByPath by_path;
  const auto reader =
      OpenFileReader(storage, file, {.projection = {.fields = PositionDeleteColumns()}, .compact = true});
  while (const std::optional<FileBatch> batch = reader->Next()) {
    const arrow::RecordBatch& rows = *batch->rows;
    const ColumnData stored = rows.column_data(0);
    const int32_t* const indexes = stored->dictionary ? stored->GetValues<int32_t>(1) : nullptr;
    const CellBytes paths(stored->dictionary ? *stored->dictionary : *stored);
    const auto is_same_path = [&](int64_t a, int64_t b) {
      return indexes ? indexes[a] == indexes[b] : paths[a] == paths[b];
    };
    const std::span positions(rows.column_data(1)->GetValues<int64_t>(1), rows.num_rows());
    if (rows.column(0)->null_count() + rows.column(1)->null_count() != 0 ||
        std::ranges::any_of(positions, [](int64_t position) { return position < 0; })) {
      Fail(ErrorKind::kInvalid, "cannot read {}: a position delete is null or negative", file.location);
    }
    for (int64_t begin = 0, end = 0; begin < rows.num_rows(); begin = end) {
      while (end < rows.num_rows() && is_same_path(begin, end)) ++end;
      by_path[std::string(paths[indexes ? indexes[begin] : begin])].Add(positions.subspan(begin, end - begin));
    }
  }
  return by_path;
}

}  // namespace

PositionsByPath ReadDeletedPositions(Storage& storage, const DataFile& deletes) {
  if (!deletes.is_deletion_vector()) return ReadPositionFile(storage, deletes);
  PositionsByPath by_path;
  by_path.emplace(deletes.referenced_data_file, ReadDeletionVector(storage, deletes));
  return by_path;
}

PositionDeletes::PositionDeletes(Storage& storage) : storage_(&storage), files_(kPositionCacheBytes) {}

PositionSet PositionDeletes::Of(const FileTask& task) {
  PositionSet positions;
  for (const auto& entry : task.deletes) {
    const DataFile& deletes = entry->file;
    if (deletes.is_deletion_vector()) return ReadDeletionVector(*storage_, deletes);
    if (deletes.content != FileContent::kPositionDeletes) continue;
    const std::shared_ptr<File> file = files_.Get(deletes.location);
    const std::scoped_lock lock(file->mutex);
    if (!file->by_path) {
      file->by_path = ReadPositionFile(*storage_, deletes);
      files_.Charge(deletes.location, (deletes.record_count * 2) + (std::ssize(*file->by_path) * 512));
    }
    if (const auto own = file->by_path->find(task.data.file.location); own != file->by_path->end()) {
      positions.Add(own->second);
    }
  }
  return positions;
}

}  // namespace calve
