// The changes of file_changes.h that add and remove whole data files.
#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "table/change/files/file_sets.h"
#include "table/scan/plan.h"

namespace calve {
namespace {

// For a change that replaces all that `concerns` passes.
void CheckReplacement(const Attempt& attempt, const SnapshotTarget& target, const ReadBasis& basis,
                      const FileTest& concerns) {
  const LaterCommits later(attempt, target.branch, basis);
  if (basis.isolation == Isolation::kSerializable) later.ForbidNewRows(concerns);
  later.ForbidNewDeletes(concerns);
  later.ForbidRemovedData(concerns);
}

std::vector<DataFile> FilesWhollyMatching(const Attempt& attempt, const Snapshot* head, const Expression& filter) {
  const TableMetadata& table = attempt.metadata();
  std::vector<DataFile> files;
  std::map<int32_t, FileFilter> filters;
  PlanScan(attempt.Preview(), {.snapshot = head, .filter = filter}, [&](FileTask& task) {
    DataFile& file = task.data.file;
    if (!filters.try_emplace(file.spec_id, filter, table.SpecById(file.spec_id)).first->second.MustMatch(file)) {
      Fail(ErrorKind::kInvalid, "cannot overwrite where {}: only some rows of {} may match",
           ToString(filter, table.schema()), file.location);
    }
    files.push_back(std::move(file));
    return true;
  });
  return files;
}

}  // namespace

Change AppendFiles(std::vector<DataFile> files, SnapshotTarget target) {
  return [files = std::move(files), target = std::move(target)](Attempt& attempt) {
    RequireDataFiles(files);
    StageFiles(attempt, target, {}, files);
  };
}

Change OverwriteByFilter(Expression filter, std::vector<DataFile> files, std::optional<ReadBasis> basis,
                         SnapshotTarget target) {
  return [filter = std::move(filter), files = std::move(files), basis = std::move(basis),
          target = std::move(target)](Attempt& attempt) {
    RequireDataFiles(files);
    const TableMetadata& table = attempt.metadata();
    if (basis) CheckReplacement(attempt, target, *basis, MayMatchTest(Or(filter, basis->filter), table));
    StageFiles(attempt, target, FilesWhollyMatching(attempt, HeadToWrite(table, target.branch), filter), files);
  };
}

Change OverwriteFiles(std::vector<DataFile> removed, std::vector<DataFile> added, ReadBasis basis,
                      SnapshotTarget target) {
  return [removed = std::move(removed), added = std::move(added), basis = std::move(basis),
          target = std::move(target)](Attempt& attempt) {
    RequireDataFiles(added);
    const TableMetadata& table = attempt.metadata();
    const LaterCommits later(attempt, target.branch, basis);
    if (basis.isolation == Isolation::kSerializable) later.ForbidNewRows(MayMatchTest(basis.filter, table));
    later.ForbidNewDeletes(MayApplyTest(removed, table));
    StageFiles(attempt, target, removed, added);
  };
}

Change ReplacePartitions(std::vector<DataFile> files, std::optional<ReadBasis> basis, SnapshotTarget target) {
  target.summary[std::string(kReplacePartitionsKey)] = "true";
  return [files = std::move(files), basis = std::move(basis), target = std::move(target)](Attempt& attempt) {
    RequireDataFiles(files);
    const TableMetadata& table = attempt.metadata();
    const auto is_global = [&](const DataFile& file) { return table.SpecById(file.spec_id).is_unpartitioned(); };
    const bool whole_table = std::ranges::any_of(files, is_global);
    PartitionSet partitions;
    for (const DataFile& file : files) partitions.Add(file);
    const auto is_replaced = [&](const DataFile& file) { return whole_table || partitions.Contains(file); };
    if (basis) {
      CheckReplacement(attempt, target, *basis, [&](const DataFile& file) {
        return is_replaced(file) || (file.content == FileContent::kEqualityDeletes && is_global(file));
      });
    }

    SnapshotBuilder snapshot(attempt, target.branch);
    const auto wanted = [&](const ManifestFile& file) { return whole_table || partitions.MayHaveFilesIn(file, table); };
    ForEachLiveFile(attempt, HeadToWrite(table, target.branch), wanted, [&](const ManifestEntry& entry) {
      if (is_replaced(entry.file)) snapshot.Remove({&entry.file, 1});
    });
    snapshot.Add(files);
    StageAt(target, snapshot, Operation::kOverwrite);
  };
}

Change RequireNoNewRows(ReadBasis basis, std::string branch) {
  return [basis = std::move(basis), branch = std::move(branch)](Attempt& attempt) {
    if (basis.isolation != Isolation::kSerializable) return;
    LaterCommits(attempt, branch, basis).ForbidNewRows(MayMatchTest(basis.filter, attempt.metadata()));
  };
}

Change Transaction(std::vector<Change> changes) {
  return [changes = std::move(changes)](Attempt& attempt) {
    for (const Change& change : changes) change(attempt);
  };
}

}  // namespace calve
