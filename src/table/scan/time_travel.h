#pragma once

#include <optional>
#include <string>

#include "table/table.h"

namespace calve {

// At most one of these. With none, the current snapshot.
struct SnapshotChoice {
  std::optional<SnapshotId> snapshot_id;
  std::optional<std::string> ref;
  std::optional<int64_t> as_of_ms;
};

// Both point into the table's metadata.
struct ChosenSnapshot {
  const Snapshot* snapshot = nullptr;  // Null if the table is empty.
  const Schema* schema = nullptr;      // A branch has the table's current schema, anything else the snapshot's own.
};

// kNotFound, saying what the table does have, if there is no such snapshot.
ChosenSnapshot ChooseSnapshot(const Table& table, const SnapshotChoice& choice);

}  // namespace calve
