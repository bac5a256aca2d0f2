#pragma once

#include <span>

#include "table/commit/commit.h"

namespace calve {

struct TableChange {
  Table* table = nullptr;
  Change change;
  SnapshotId first_snapshot_id = 0;  // Random, and for this commit alone.
};

// Commit(), for all of the changes or none. There is at least one. The tables differ and are all in `catalog`, which
// for more than one must have CommitsManyTables(). Handles may be left at the versions before the commit.
void CommitAll(Catalog& catalog, std::span<const TableChange> changes);

}  // namespace calve
