#pragma once

#include <arrow/record_batch.h>

#include <atomic>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "table/rows/file_rows.h"
#include "table/rows/row_remover.h"
#include "table/write/writer_pool.h"

// An update for tests that have no SQL engine, made of the parts that UPDATE uses.
namespace calve {

// From rows with the table's columns to as many, in the same order and form. It is called from several threads at once,
// and may be given a row again on a later attempt.
using RowUpdate = std::function<Batch(const Batch& rows, const Schema& schema)>;

// `found` has the columns of `with_lineage`, then _pos.
inline Batch UpdatedRows(const arrow::RecordBatch& found, const Schema& schema, const Schema& with_lineage,
                         const RowUpdate& update) {
  arrow::ArrayVector columns = found.columns();
  std::shared_ptr<arrow::Array> row_ids = columns[schema.fields.size()];
  columns.resize(schema.fields.size());
  const Batch rows = update(arrow::RecordBatch::Make(ToArrowSchema(schema), found.num_rows(), columns), schema);
  CheckBatchForm(*rows, schema);
  return AsChangedRows(*rows, with_lineage, std::move(row_ids));
}

inline Edit PlanUpdate(const Table& table, const Snapshot* head, const Expression& filter, const RowUpdate& update,
                       const RowChangeOptions& options) {
  const Schema& schema = table.metadata().schema();
  const auto target = std::make_shared<const WriteTarget>(WriteTargetOf(table, WithLineage(schema, table.metadata())));
  const std::vector<FileTask> tasks = PlanFileTasks(table, head, filter);
  const TaskReader reader(table, WithPosition(target->schema), filter);
  RowRemover remover(table, "update", options.memory_bytes / 2);
  WriterPool writers(table.runtime(), options.memory_bytes / 2);
  std::atomic<int64_t> updated = 0;
  table.runtime().executor->ParallelFor(tasks.size(), [&](size_t at) {
    options.pace();
    PositionSet positions;
    reader.Read(tasks[at], [&](const Batch& rows) {
      if (rows->num_rows() == 0) return;
      positions.Add(LongsOf(*rows, rows->num_columns() - 1));
      writers.Write(target, UpdatedRows(*rows, schema, target->schema, update));
    });
    updated += positions.size();
    remover.Remove(tasks[at], std::move(positions));
  });
  const auto new_rows = std::make_shared<NewFiles>(target->storage);
  new_rows->Add(writers.Close());
  Edit edit = remover.Finish(head, filter, new_rows, options.target);
  edit.counts.updated = updated;
  edit.reach = Edit::Reach::kLaterSnapshots;
  return edit;
}

// By write.update.mode and write.update.isolation-level.
inline Change UpdateWhere(Expression filter, RowUpdate update, const RowChangeOptions& options = {}) {
  const auto plan = [filter = std::move(filter), update = std::move(update), options](const Table& table,
                                                                                      const Snapshot* head) {
    return PlanUpdate(table, head, filter, update, options);
  };
  return Replanning(plan, options);
}

}  // namespace calve
