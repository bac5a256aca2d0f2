// Where a read of changes starts. Each gives the snapshot after which it does, or nothing for the empty table. Where
// that snapshot has expired it is still an id, which a stream that has yet to start then fails to find: starting from
// the empty table instead would give rows from before the start.
#pragma once

#include <optional>

#include "spec/table_metadata.h"

namespace calve {

// So that the changes that made `first` come first. It is null for a table with no snapshot.
std::optional<SnapshotId> StartBefore(const Snapshot* first);

// So that the first changes are those of the oldest ancestor of `head` from `time_ms` on.
std::optional<SnapshotId> StartAtTime(const TableMetadata& table, const Snapshot* head, int64_t time_ms);

}  // namespace calve
