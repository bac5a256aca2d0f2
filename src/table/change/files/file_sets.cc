#include "table/change/files/file_sets.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace calve {

std::vector<DataFile> FilesWith(std::span<const DataFile> files, FileContent content) {
  std::vector<DataFile> found;
  for (const DataFile& file : files) {
    if (file.content == content) found.push_back(file);
  }
  return found;
}

void RequireDataFiles(std::span<const DataFile> files) {
  for (const DataFile& file : files) {
    if (file.content == FileContent::kData) continue;
    Fail(ErrorKind::kInvalid, "{} is a delete file, which only a row delta or a rewrite can add", Quote(file.location));
  }
}

FileTest MayMatchTest(const Expression& filter, const TableMetadata& table) {
  return [filter, &table, filters = std::map<int32_t, FileFilter>()](const DataFile& file) mutable {
    const FileFilter& test = filters.try_emplace(file.spec_id, filter, table.SpecById(file.spec_id)).first->second;
    if (file.content != FileContent::kEqualityDeletes) return test.MayMatch(file);
    // Only the metrics of its key are bound to be true of the rows that it deletes.
    DataFile keys = file;
    std::erase_if(keys.metrics, [&](const ColumnMetrics& column) {
      return !std::ranges::contains(file.equality_ids, column.field_id);
    });
    return test.MayMatch(keys);
  };
}

FileTest MayApplyTest(std::span<const DataFile> files, const TableMetadata& table) {
  std::map<std::string, DataFile, std::less<>> data;
  for (const DataFile& file : FilesWith(files, FileContent::kData)) data.emplace(file.location, file);
  return [data = std::move(data), &table](const DataFile& deletes) {
    if (const std::string_view sole = SoleDataFileOf(deletes); !sole.empty()) return data.contains(sole);
    return std::ranges::any_of(data, [&](const auto& entry) { return MayApply(deletes, entry.second, table); });
  };
}

void ForbidDeletesUnderVectors(const LaterCommits& later, std::span<const DataFile> added, const TableMetadata& table) {
  std::vector<DataFile> masked;
  for (const DataFile& file : added) {
    if (!file.is_deletion_vector()) continue;
    masked.push_back({.location = file.referenced_data_file, .spec_id = file.spec_id, .partition = file.partition});
  }
  if (masked.empty()) return;
  const FileTest applies = MayApplyTest(masked, table);
  later.ForbidAnyAddedDeletes(
      [&](const DataFile& deletes) { return deletes.content == FileContent::kPositionDeletes && applies(deletes); });
}

void RequireNotListed(const Attempt& attempt, std::string_view branch, std::span<const DataFile> files) {
  std::multimap<std::string_view, const DataFile*> by_name;
  for (const DataFile& file : files) by_name.emplace(FileNameOf(file.location), &file);
  const auto is_data = [](const ManifestFile& manifest) { return manifest.content == ManifestContent::kData; };
  ForEachLiveFile(attempt, HeadToWrite(attempt.metadata(), branch), is_data, [&](const ManifestEntry& entry) {
    const auto [first, last] = by_name.equal_range(FileNameOf(entry.file.location));
    if (first == last) return;
    const std::string listed = attempt.storage().Canonical(entry.file.location);
    for (auto namesake = first; namesake != last; ++namesake) {
      if (attempt.storage().Canonical(namesake->second->location) != listed) continue;
      Fail(ErrorKind::kAlreadyExists, "{} is in the table already", namesake->second->location);
    }
  });
}

void StageAt(const SnapshotTarget& target, SnapshotBuilder& snapshot, Operation operation) {
  if (target.stage_only) {
    snapshot.StageUnpublished(operation, target.summary);
  } else {
    snapshot.Stage(operation, target.summary);
  }
}

void StageFiles(Attempt& attempt, const SnapshotTarget& target, std::span<const DataFile> removed,
                std::span<const DataFile> added) {
  SnapshotBuilder snapshot(attempt, target.branch);
  snapshot.Add(added);
  snapshot.Remove(removed);
  const auto data_files = std::ranges::count(added, FileContent::kData, &DataFile::content);
  Operation operation = data_files > 0 ? Operation::kOverwrite : Operation::kDelete;
  if (removed.empty() && data_files == std::ssize(added)) operation = Operation::kAppend;
  StageAt(target, snapshot, operation);
}

}  // namespace calve
