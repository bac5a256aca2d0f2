#include "maintenance/compaction/head_files.h"

#include <arrow/record_batch.h>

#include <map>
#include <string>
#include <utility>

#include "table/rows/file_rows.h"
#include "table/scan/delete_index.h"
#include "table/snapshot_files.h"
#include "table/write/data_files.h"

namespace calve {

std::vector<ManifestEntry> LiveDeleteFiles(const Table& table) {
  std::vector<ManifestEntry> entries;
  const Snapshot* head = table.metadata().Head();
  if (head == nullptr) return entries;
  const auto keep_live = [&](ManifestEntry& entry) {
    if (entry.is_live()) entries.push_back(std::move(entry));
  };
  for (const ManifestFile& manifest : LoadManifestList(table.storage(), table.metadata(), *head)) {
    if (manifest.content != ManifestContent::kDeletes) continue;
    LoadManifest(table.storage(), table.metadata(), manifest, keep_live, WithoutColumnMetrics());
  }
  return entries;
}

bool IsEqualityDelete(const ManifestEntry& entry) { return entry.file.content == FileContent::kEqualityDeletes; }

PositionSet HiddenPositions(const TaskReader& reader, const FileTask& task) {
  PositionSet hidden;
  int64_t next = 0;
  reader.Read(task, [&](const Batch& rows) {
    for (const int64_t position : LongsOf(*rows, 0)) {
      for (; next < position; ++next) hidden.Add(next);
      next = position + 1;
    }
  });
  for (; next < task.data.file.record_count; ++next) hidden.Add(next);
  return hidden;
}

std::shared_ptr<NewFiles> WriteDeletes(const Table& table, std::vector<DeletedRows> deletes) {
  const bool vectors = table.metadata().format_version >= 3;
  const bool apart = vectors || KeepsDeletesByFile(table.metadata());
  std::map<std::string, std::vector<DeletedRows>> by_file;
  for (DeletedRows& rows : deletes) {
    if (rows.positions.empty()) continue;
    by_file[apart ? rows.file->location : PartitionScope(*rows.file)].push_back(std::move(rows));
  }
  std::vector<const std::vector<DeletedRows>*> parts;
  parts.reserve(by_file.size());
  for (const auto& entry : by_file) parts.push_back(&entry.second);

  const WriteTarget target = WriteTargetOf(table, table.metadata().schema());
  auto written = std::make_shared<NewFiles>(target.storage);
  table.runtime().executor->ParallelFor(parts.size(), [&](size_t at) {
    const std::string name = table.runtime().random->Uuid();
    written->Add(vectors ? std::vector{WriteDeletionVector(target, name, parts[at]->front())}
                         : WritePositionDeletes(target, name, *parts[at]));
  });
  return written;
}

}  // namespace calve
