#include "table/change/files/conflicts.h"

#include <algorithm>

#include "base/error.h"
#include "table/commit/snapshot_builder.h"
#include "table/snapshot_files.h"

namespace calve {
namespace {

// Some engines clear a parent id when they expire the parent, so a snapshot without one need not be the first.
bool StartsFromNothing(const Attempt& attempt, const Snapshot& snapshot) {
  return std::ranges::all_of(
      LoadManifestList(attempt.storage(), attempt.metadata(), snapshot), [&](const ManifestFile& manifest) {
        return manifest.added_snapshot_id == snapshot.id && manifest.existing_files.value_or(0) == 0 &&
               manifest.deleted_files.value_or(0) == 0;
      });
}

[[noreturn]] void FailWithConflict(const Snapshot& snapshot, std::string_view deed, const DataFile& file) {
  Fail(ErrorKind::kConflict, "since this change was planned, snapshot {} has {}: {}", snapshot.id, deed, file.location);
}

}  // namespace

void ForEachChangeIn(const Attempt& attempt, const Snapshot& snapshot,
                     const std::function<bool(const ManifestFile&)>& wanted,
                     const std::function<void(ManifestEntry&)>& visit) {
  for (const ManifestFile& manifest : LoadManifestList(attempt.storage(), attempt.metadata(), snapshot)) {
    if (manifest.added_snapshot_id != snapshot.id || !wanted(manifest)) continue;
    LoadManifest(attempt.storage(), attempt.metadata(), manifest, [&](ManifestEntry& entry) {
      // Some writers leave on a deleted entry the id of the snapshot that added the file.
      const bool added = entry.status == EntryStatus::kAdded && entry.snapshot_id == snapshot.id;
      if (added || entry.status == EntryStatus::kDeleted) visit(entry);
    });
  }
}

bool MayApply(const DataFile& deletes, const DataFile& data, const TableMetadata& table) {
  if (const std::string_view sole = SoleDataFileOf(deletes); !sole.empty()) return sole == data.location;
  if (deletes.content == FileContent::kEqualityDeletes && table.SpecById(deletes.spec_id).is_unpartitioned()) {
    return true;
  }
  return deletes.spec_id == data.spec_id && PartitionKey(deletes.partition) == PartitionKey(data.partition) &&
         MayNamePath(deletes, data.location);
}

LaterCommits::LaterCommits(const Attempt& attempt, std::string_view branch, std::optional<SnapshotId> read)
    : attempt_(attempt) {
  Collect(attempt.metadata(), branch, read);
}

LaterCommits::LaterCommits(const Attempt& attempt, std::string_view branch, const ReadBasis& basis)
    : attempt_(attempt) {
  if (!basis.saw_transaction) {
    Collect(attempt.metadata(), branch, basis.snapshot);
  } else if (attempt.table().exists()) {
    Collect(attempt.table().metadata(), branch, basis.snapshot);
  }
}

void LaterCommits::Collect(const TableMetadata& table, std::string_view branch, std::optional<SnapshotId> read) {
  const Snapshot* at = HeadToWrite(table, branch);
  std::optional<SnapshotId> reached = at != nullptr ? std::optional(at->id) : std::nullopt;
  for (; at != nullptr && reached != read; at = table.ParentOf(*at)) {
    snapshots_.push_back(at);
    reached = at->parent_id;
  }
  if (reached == read && (read || snapshots_.empty() || StartsFromNothing(attempt_, *snapshots_.back()))) return;
  Fail(ErrorKind::kConflict,
       "cannot tell what was committed to branch {} since {}: it has been rolled back, or its history has been expired",
       Quote(branch), read ? Format("snapshot {}", *read) : "it was empty");
}

void LaterCommits::ForEach(const Event& event, const Visitor& visit) const {
  const auto wanted = [&](const ManifestFile& manifest) {
    const auto& count = event.status == EntryStatus::kAdded ? manifest.added_files : manifest.deleted_files;
    return manifest.content == event.content && count != 0;
  };
  for (const Snapshot* snapshot : snapshots_) {
    if (!std::ranges::contains(event.operations, snapshot->operation.value_or(Operation::kOverwrite))) continue;
    ForEachChangeIn(attempt_, *snapshot, wanted, [&](const ManifestEntry& entry) {
      if (entry.status == event.status) visit(*snapshot, entry.file);
    });
  }
}

void LaterCommits::Forbid(const Event& event, const FileTest& concerns, std::string_view deed) const {
  ForEach(event, [&](const Snapshot& snapshot, const DataFile& file) {
    if (concerns(file)) FailWithConflict(snapshot, deed, file);
  });
}

void LaterCommits::ForbidNewRows(const FileTest& concerns) const {
  using enum Operation;
  Forbid({.content = ManifestContent::kData, .status = EntryStatus::kAdded, .operations = {kAppend, kOverwrite}},
         concerns, "added rows that it may concern");
}

void LaterCommits::ForbidNewDeletes(const FileTest& concerns) const {
  using enum Operation;
  Forbid({.content = ManifestContent::kDeletes, .status = EntryStatus::kAdded, .operations = {kOverwrite, kDelete}},
         concerns, "deleted rows that it may concern");
}

void LaterCommits::ForbidRemovedData(const FileTest& concerns) const {
  using enum Operation;
  Forbid({.content = ManifestContent::kData,
          .status = EntryStatus::kDeleted,
          .operations = {kOverwrite, kDelete, kReplace}},
         concerns, "removed a file that it concerns");
}

void LaterCommits::ForbidAnyAddedDeletes(const FileTest& concerns) const {
  using enum Operation;
  Forbid({.content = ManifestContent::kDeletes,
          .status = EntryStatus::kAdded,
          .operations = {kOverwrite, kDelete, kReplace}},
         concerns, "added deletes to a file that it concerns");
}

void LaterCommits::ForbidCompactedData(const FileTest& concerns) const {
  Forbid({.content = ManifestContent::kData, .status = EntryStatus::kAdded, .operations = {Operation::kReplace}},
         concerns, "compacted rows that it may concern");
}

std::set<std::string> LaterCommits::FindDeleted(const std::set<std::string>& locations) const {
  using enum Operation;
  std::set<std::string> deleted;
  ForEach({.content = ManifestContent::kData,
           .status = EntryStatus::kDeleted,
           .operations = {kOverwrite, kDelete, kReplace}},
          [&](const Snapshot& snapshot, const DataFile& file) {
            if (!locations.contains(file.location)) return;
            if (snapshot.operation != kDelete) FailWithConflict(snapshot, "rewritten a file that it concerns", file);
            deleted.insert(file.location);
          });
  return deleted;
}

}  // namespace calve
