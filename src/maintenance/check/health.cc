#include "maintenance/check/health.h"

#include <mutex>

#include "table/snapshot_files.h"

namespace calve {

double TableHealth::delete_ratio() const {
  return rows > 0 ? (static_cast<double>(position_deletes) + static_cast<double>(equality_deletes)) /
                        static_cast<double>(rows)
                  : 0;
}

TableHealth MeasureHealth(const Table& table) {
  const TableMetadata& metadata = table.metadata();
  TableHealth health;
  if (const auto file = table.storage().Stat(table.version().metadata_location))
    health.metadata_file_bytes = file->size;
  if (metadata.Head() == nullptr) return health;

  const int64_t small = GetInteger(metadata.properties, "write.target-file-size-bytes", int64_t{512} << 20) / 4 * 3;
  const std::vector<ManifestFile> manifests = LoadManifestList(table.storage(), table.metadata(), *metadata.Head());
  std::mutex mutex;
  const auto add = [](int64_t& total, int64_t count) {
    if (__builtin_add_overflow(total, count, &total)) total = INT64_MAX;
  };
  const auto count = [&](const ManifestEntry& entry) {
    if (!entry.is_live()) return;
    const DataFile& file = entry.file;
    const std::scoped_lock lock(mutex);
    if (file.content != FileContent::kData) {
      add(file.content == FileContent::kPositionDeletes ? health.position_deletes : health.equality_deletes,
          file.record_count);
      return;
    }
    ++health.data_files;
    health.small_files += file.file_size < small ? 1 : 0;
    add(health.rows, file.record_count);
  };
  table.runtime().executor->ParallelFor(manifests.size(), [&](size_t at) {
    LoadManifest(table.storage(), metadata, manifests[at], count, {.metric_fields = std::vector<FieldId>()});
  });
  health.manifests = std::ssize(manifests);
  for (const ManifestFile& manifest : manifests) health.manifest_bytes += manifest.length;
  return health;
}

}  // namespace calve
