#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "table/change/file_changes.h"
#include "table/commit/live_files.h"

namespace calve {

// Visits the entries that `snapshot` itself added or deleted, in those of its manifests that are `wanted`.
void ForEachChangeIn(const Attempt& attempt, const Snapshot& snapshot,
                     const std::function<bool(const ManifestFile&)>& wanted,
                     const std::function<void(ManifestEntry&)>& visit);

using FileTest = std::function<bool(const DataFile&)>;

// Whether a delete file may hide rows of a data file that is older than it.
bool MayApply(const DataFile& deletes, const DataFile& data, const TableMetadata& table);

// What has been committed to a branch since a snapshot was read. Each check that fails is a kConflict error.
class LaterCommits {
 public:
  // Fails with kConflict unless an unbroken line of snapshots leads from `read`, or from nothing, to the head.
  LaterCommits(const Attempt& attempt, std::string_view branch, std::optional<SnapshotId> read);
  LaterCommits(const Attempt& attempt, std::string_view branch, const ReadBasis& basis);

  // The first two pass over compactions, which add nothing new.
  void ForbidNewRows(const FileTest& concerns) const;
  void ForbidNewDeletes(const FileTest& concerns) const;
  void ForbidRemovedData(const FileTest& concerns) const;

  // Looks at compactions too.
  void ForbidAnyAddedDeletes(const FileTest& concerns) const;

  // Looks at compactions alone.
  void ForbidCompactedData(const FileTest& concerns) const;

  // Which of these data files were deleted outright. It is a conflict if the rows of one may have moved to other files.
  std::set<std::string> FindDeleted(const std::set<std::string>& locations) const;

 private:
  struct Event {
    ManifestContent content;
    EntryStatus status;
    std::vector<Operation> operations;
  };
  using Visitor = std::function<void(const Snapshot&, const DataFile&)>;

  void Collect(const TableMetadata& table, std::string_view branch, std::optional<SnapshotId> read);
  void ForEach(const Event& event, const Visitor& visit) const;
  void Forbid(const Event& event, const FileTest& concerns, std::string_view deed) const;

  const Attempt& attempt_;
  std::vector<const Snapshot*> snapshots_;
};

}  // namespace calve
