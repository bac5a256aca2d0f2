#include <algorithm>
#include <utility>

#include "base/error.h"
#include "table/change/files/file_sets.h"

namespace calve {
namespace {

std::set<std::string> ReferencedBy(const RowDelta& delta) {
  std::set<std::string> locations(delta.referenced_data_files.begin(), delta.referenced_data_files.end());
  for (const DataFile& file : delta.added) {
    if (const std::string_view sole = SoleDataFileOf(file); !sole.empty()) locations.emplace(sole);
  }
  return locations;
}

// Returns the data files that another writer has deleted whole, whose rows the delta need no longer delete.
std::set<std::string> CheckRowDelta(const Attempt& attempt, const RowDelta& delta, const ReadBasis& basis,
                                    std::string_view branch) {
  const TableMetadata& table = attempt.metadata();
  const LaterCommits later(attempt, branch, basis);
  const std::set<std::string> referenced = ReferencedBy(delta);
  if (basis.isolation == Isolation::kSerializable) later.ForbidNewRows(MayMatchTest(basis.filter, table));
  ForbidDeletesUnderVectors(later, delta.added, table);
  if (std::ranges::contains(delta.removed, FileContent::kData, &DataFile::content)) {
    later.ForbidNewDeletes(MayApplyTest(delta.removed, table));
  }
  if (!delta.rewrites_rows) return later.FindDeleted(referenced);
  later.ForbidNewDeletes(MayMatchTest(basis.filter, table));
  later.ForbidRemovedData([&](const DataFile& file) { return referenced.contains(file.location); });
  return {};
}

}  // namespace

Change ApplyRowDelta(RowDelta delta, std::optional<ReadBasis> basis, SnapshotTarget target) {
  return [delta = std::move(delta), basis = std::move(basis), target = std::move(target)](Attempt& attempt) {
    std::vector<DataFile> added = delta.added;
    if (basis) {
      const std::set<std::string> gone = CheckRowDelta(attempt, delta, *basis, target.branch);
      std::erase_if(added, [&](const DataFile& file) { return gone.contains(std::string(SoleDataFileOf(file))); });
    } else if (!delta.removed.empty() ||
               std::ranges::contains(added, FileContent::kPositionDeletes, &DataFile::content)) {
      Fail(ErrorKind::kInvalid, "a row delta that deletes by position or removes files must name the snapshot it read");
    }
    StageFiles(attempt, target, delta.removed, added);
  };
}

}  // namespace calve
