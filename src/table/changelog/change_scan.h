#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "table/changelog/change_cursor.h"
#include "table/changelog/change_rows.h"
#include "table/table.h"

namespace calve {

struct ChangeOptions {
  std::optional<SnapshotId> to;  // None: the head of main.

  // The columns that pair a removed row and an added one as an update. None means the table's identifier fields, and
  // without those, row lineage.
  std::vector<std::string> key;

  // From the empty table, take one step to the end. Otherwise the first step leads to the oldest ancestor that is kept.
  bool skips_history = false;

  // Whether there are rows of kUpdateBefore. A cursor within a step is good only under the same setting.
  bool before_images = true;

  // Fail rather than give a removed row without one of its values, as across a gap with a retype in it.
  bool needs_old_rows = false;

  SpillOptions spill;
};

// Some changes of one step.
struct ChangeBatch {
  std::shared_ptr<const Schema> schema;
  ChangeRows changes;  // It may have no row, but `rows` is never null.
  ChangeCursor start;  // Always within a step.
  bool ends_step = false;

  // Of the snapshot that the step leads to.
  int64_t timestamp_ms = 0;
  SequenceNumber sequence_number = 0;
  SnapshotId snapshot_id() const { return start.step->to; }

  int64_t size() const { return std::ssize(changes.types); }

  // Where a reader stands that has taken the first `count` changes.
  ChangeCursor After(int64_t count) const;

  // The rows as users see them, under ChangelogSchema().
  Batch Labelled() const;
};

// The table's columns, then _change_type and _commit_snapshot_id. kUsage if the table has a column of either name.
Schema ChangelogSchema(Schema schema);

// The ids that ChangeOptions::key stands for in one of the table's schemas. kUsage if that lacks a column.
std::vector<FieldId> KeyByNames(const Table& table, const Schema& schema, const std::vector<std::string>& names);

// The row-level changes of a table, on the same readers as Scan. Each commit is a step, and holds the net difference
// of its snapshot and the one before, so compaction and rows that were merely carried over never show. Where no chain
// of commits leads from the cursor to the end, after expiry or a rollback, one step crosses the gap.
//
// Rows have the table's current schema, or with `to`, that of the newer of the two ends. Those from before a retype
// have their own snapshot's. For one thread at a time.
class ChangeScan {
 public:
  // kNotFound if the cursor is of another table, or a snapshot is not there.
  ChangeScan(Table table, ChangeCursor start, ChangeOptions options);
  ~ChangeScan();

  const Table& table() const;

  // Of the steps that have not begun, unless a retype follows them.
  const std::shared_ptr<const Schema>& schema() const;

  // After the last batch.
  const ChangeCursor& cursor() const;

  // Nothing at the end. Each call does a bounded amount of work, and each step gives at least one batch. After a throw,
  // the next call tries the same batch again.
  std::optional<ChangeBatch> Next();

  // Refreshes the table, and moves the end to its head. Only between steps.
  void Extend();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
