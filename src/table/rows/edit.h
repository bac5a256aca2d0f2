#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "table/rows/row_changes.h"
#include "table/write/new_files.h"

namespace calve {

// The work of a row-level change on one snapshot.
struct Edit {
  Change change;  // Null if there is nothing to do.
  std::vector<std::shared_ptr<NewFiles>> written;
  RowCounts counts;

  // What `change` can be tried on. On anything but the snapshot that was read, its own checks decide.
  enum class Reach : uint8_t { kSameSnapshot, kLaterSnapshots, kAnySnapshot };
  Reach reach = Reach::kSameSnapshot;
};

// `table` has what the attempt has staged so far. `head` is null if the branch is empty.
using PlanEdit = std::function<Edit(const Table& table, const Snapshot* head)>;

// Plans an edit on the first attempt, and again on any to which it no longer applies.
Change Replanning(PlanEdit plan, const RowChangeOptions& options);

// Fails with kUsage unless the table has, or has had, these columns.
void CheckIsTableSchema(const Schema& schema, const TableMetadata& table);

}  // namespace calve
