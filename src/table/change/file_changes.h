#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spec/expression.h"
#include "table/commit/commit.h"

// Changes to the set of a table's files, for Commit(). Each checks on every attempt what other writers have done since
// it was planned, and fails with kConflict if that rules it out. The files are the caller's to delete after a failure.
namespace calve {

// Where a new snapshot goes.
struct SnapshotTarget {
  std::string branch = std::string(kMainBranch);  // One that does not exist starts from main.
  Properties summary;
  bool stage_only = false;  // The snapshot is added but the branch stays, until it is cherry-picked.
};

enum class Isolation : uint8_t {
  kSerializable,  // Rows added since the read also conflict, if they may match the filter.
  kSnapshot,
};

// What a change was worked out from.
struct ReadBasis {
  std::optional<SnapshotId> snapshot;  // Absent if the branch was empty.
  Expression filter;                   // The rows that it looked at.
  Isolation isolation = Isolation::kSerializable;

  // It also saw the changes before it in its Transaction(), laid over `snapshot`. Only other writers' can conflict.
  bool saw_transaction = false;
};

Change AppendFiles(std::vector<DataFile> files, SnapshotTarget target = {});

// Removes the files whose rows all match, and adds `files`. A file that matches only in part is a kInvalid error. With
// no basis, whatever matches at the time of the commit is replaced.
Change OverwriteByFilter(Expression filter, std::vector<DataFile> files, std::optional<ReadBasis> basis,
                         SnapshotTarget target = {});

// Copy-on-write: the rows that remain of `removed` are in `added`.
Change OverwriteFiles(std::vector<DataFile> removed, std::vector<DataFile> added, ReadBasis basis,
                      SnapshotTarget target = {});

// Replaces every partition that `files` touch.
Change ReplacePartitions(std::vector<DataFile> files, std::optional<ReadBasis> basis, SnapshotTarget target = {});

// Merge-on-read.
struct RowDelta {
  std::vector<DataFile> added;    // Data and delete files.
  std::vector<DataFile> removed;  // Delete files that new ones supersede, and data files with no row left.

  std::vector<std::string> referenced_data_files;  // Those that the new deletes name by position.
  bool rewrites_rows = false;  // An update, which conflicts with any delete of the rows that it read.
};

// Blind equality deletes need no basis.
Change ApplyRowDelta(RowDelta delta, std::optional<ReadBasis> basis, SnapshotTarget target = {});

// The same rows in other files. New data files keep the sequence number of `read_snapshot`.
Change RewriteFiles(std::vector<DataFile> removed, std::vector<DataFile> added, SnapshotId read_snapshot,
                    SnapshotTarget target = {});

// For a change that found no row to change. Under serializable isolation, it conflicts with rows that may match now.
Change RequireNoNewRows(ReadBasis basis, std::string branch);

// All of the changes, in order, or none.
Change Transaction(std::vector<Change> changes);

}  // namespace calve
