#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "table/change/file_changes.h"
#include "table/rows/key_index.h"
#include "table/rows/keyed_rows.h"
#include "table/write/data_files.h"

// Changes to a table's rows, for Commit() and Transaction(). Each reads and writes when it is attempted, so it sees
// what came before it in a transaction, and starts again from the new head if another writer's commit rules its work
// out. One that finds nothing to do makes no snapshot. Its files go when the Change does, unless they are or may be in
// the table.
namespace calve {

struct RowCounts {
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
};

struct RowChangeOptions {
  SnapshotTarget target;
  int64_t memory_bytes = kDefaultWriteMemory;  // Beside the rows that the caller gives.
  RowCounts* counts = nullptr;                 // Set by each attempt. Equality deletes cannot count what they delete.
  std::function<void()> pace = [] {};          // Called before each file, on any thread. It may throw to stop the work.
};

// By write.delete.mode and write.delete.isolation-level.
Change DeleteWhere(Expression filter, const RowChangeOptions& options = {});

// How a change by key finds the rows that it replaces.
struct KeyLookup {
  std::vector<FieldId> key;  // None means the identifier fields of the given rows' schema.

  // An index of the whole table by that key, to keep from change to change. Without one, a change reads the key columns
  // of the files whose bounds allow its keys, and remembers only those keys.
  std::shared_ptr<KeyIndex> index;

  // Reads nothing and writes equality deletes. They slow every reader, and some engines refuse them.
  bool equality_deletes = false;
};

// Replaces every row that has one of the keys, in any partition, and inserts the rest. Of given rows that share a key
// the last wins; a null key is a kInvalid error. By write.merge.mode, and serializable whatever the isolation level.
Change Upsert(RowBatches rows, KeyLookup lookup = {}, const RowChangeOptions& options = {});

// `keys` need only the key's columns. By write.delete.mode, and serializable whatever the isolation level.
Change DeleteByKey(RowBatches keys, KeyLookup lookup = {}, const RowChangeOptions& options = {});

}  // namespace calve
