// Changes to the rows that match a filter.
#include <atomic>
#include <utility>

#include "table/rows/file_rows.h"
#include "table/rows/row_remover.h"

namespace calve {
namespace {

Edit PlanDelete(const Table& table, const Snapshot* head, const Expression& filter, const RowChangeOptions& options) {
  const std::vector<FileTask> tasks = PlanFileTasks(table, head, filter);
  const TaskReader reader(table, WithPosition({}), filter);
  RowRemover remover(table, "delete", options.memory_bytes);
  std::atomic<int64_t> deleted = 0;
  table.runtime().executor->ParallelFor(tasks.size(), [&](size_t at) {
    options.pace();
    deleted += remover.RemoveMatching(tasks[at], reader);
  });
  Edit edit = remover.Finish(head, filter, nullptr, options.target);
  edit.counts.deleted = deleted;
  edit.reach = Edit::Reach::kLaterSnapshots;
  return edit;
}

}  // namespace

Change DeleteWhere(Expression filter, const RowChangeOptions& options) {
  const auto plan = [filter = std::move(filter), options](const Table& table, const Snapshot* head) {
    return PlanDelete(table, head, filter, options);
  };
  return Replanning(plan, options);
}

}  // namespace calve
