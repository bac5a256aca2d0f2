#pragma once

#include <functional>
#include <string>

#include "table/commit/attempt.h"

// What the changes of ref_changes.h share.
namespace calve {

const Snapshot& RequireSnapshot(const TableMetadata& table, SnapshotId id);

// The newest of `head` and its ancestors that passes. Null if there is none.
const Snapshot* FindAncestor(const TableMetadata& table, const Snapshot* head,
                             const std::function<bool(const Snapshot&)>& passes);

// Points a ref at a snapshot that the table has. A ref that does not exist becomes a branch.
void StageMove(Attempt& attempt, const std::string& name, SnapshotId snapshot_id);

}  // namespace calve
