#include "sql/write/row_edits.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <atomic>
#include <map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "data/arrow_columns.h"
#include "data/row_filter.h"
#include "spec/metadata_columns.h"
#include "sql/write/new_rows.h"
#include "table/rows/file_rows.h"
#include "table/rows/row_remover.h"

namespace calve {
namespace {

enum EditColumn : uint8_t { kActionColumn, kFileColumn, kPositionColumn, kRowIdColumn, kFirstTableColumn };

Schema EditColumns(const Schema& table, bool has_rows) {
  Schema schema{.fields = {{.id = kDeletedPositionColumnId, .name = "action", .type = Primitive(TypeId::kLong)},
                           FileColumn(),
                           PositionColumn()}};
  if (has_rows) {
    schema.fields.push_back(RowIdColumn());
    schema.fields.append_range(table.fields);
  }
  return WithOptionalColumns(std::move(schema));
}

struct TouchedRows {
  PositionSet matched;
  PositionSet removed;
};

// Takes the rows of an EditQuery. New rows are written as they come, and of old ones only the positions are kept.
class EditCollector {
 public:
  EditCollector(const WriteJob& job, const EditQuery& query)
      : job_(job),
        query_(query),
        written_(WithLineage(job.to.schema(), job.to.table.metadata())),
        new_rows_(job.scope, job.to, written_, /*keep_order=*/false) {}

  void Add(const Batch& rows) {
    const std::span<const int64_t> actions = LongsOf(*rows, kActionColumn);
    const std::span<const int64_t> positions = LongsOf(*rows, kPositionColumn);
    const arrow::ArrayData& action_cells = *rows->column_data()[kActionColumn];
    const CellBytes locations(*rows->column_data()[kFileColumn]);
    std::vector<uint8_t> is_written(rows->num_rows());
    for (int64_t row = 0; row < rows->num_rows(); ++row) {
      const auto action =
          action_cells.IsNull(row) ? std::nullopt : std::optional(static_cast<EditAction>(actions[row]));
      is_written[row] = action == EditAction::kInsert || action == EditAction::kUpdate ? 1 : 0;
      if (action == EditAction::kInsert) {
        ++counts_.inserted;
      } else if (rows->column_data()[kFileColumn]->IsValid(row)) {
        Touch(locations[row], positions[row], action);
      }
    }
    if (query_.has_rows) Write(*KeepRows(rows, is_written));
  }

  RowCounts counts() const { return counts_; }
  std::shared_ptr<NewFiles> FinishRows() { return new_rows_.Finish(); }

  void RemoveOldRows(RowRemover& remover, std::vector<FileTask>& tasks) {
    std::erase_if(files_, [](const auto& file) { return file.second.removed.empty(); });
    if (files_.empty()) return;
    tasks = PlanFileTasks(job_.to.table, job_.to.head(), query_.filter);
    std::erase_if(tasks, [&](const FileTask& task) { return !files_.contains(task.data.file.location); });
    if (tasks.size() != files_.size()) {
      Fail(ErrorKind::kInvalid, "the statement found rows in files that {} does not list",
           ToString(job_.to.name.table));
    }
    job_.scope.runtime.executor->ParallelFor(tasks.size(), [&](size_t at) {
      CheckInterrupt(job_.scope);
      remover.Remove(tasks[at], std::move(files_.find(tasks[at].data.file.location)->second.removed));
    });
  }

 private:
  void Touch(std::string_view location, int64_t position, std::optional<EditAction> action) {
    if (last_ == files_.end() || last_->first != location) last_ = files_.find(location);
    if (last_ == files_.end()) last_ = files_.try_emplace(std::string(location)).first;
    TouchedRows& file = last_->second;
    if (query_.matches_once) {
      if (file.matched.Contains(position)) {
        Fail(ErrorKind::kInvalid,
             "a row of {} matches more than one row of the source, so the result would depend on their order. Keep one "
             "source row for each key, as with QUALIFY row_number() OVER (PARTITION BY key ORDER BY ...) = 1",
             ToString(job_.to.name.table));
      }
      file.matched.Add(position);
    }
    if (!action || file.removed.Contains(position)) return;
    file.removed.Add(position);
    ++(action == EditAction::kUpdate ? counts_.updated : counts_.deleted);
  }

  void Write(const arrow::RecordBatch& rows) {
    const arrow::ArrayVector& all = rows.columns();
    const Batch values = arrow::RecordBatch::Make(table_form_, rows.num_rows(),
                                                  arrow::ArrayVector(all.begin() + kFirstTableColumn, all.end()));
    new_rows_.Add(WithoutStagedLineage(AsChangedRows(*values, written_, all[kRowIdColumn]), job_.to.table.metadata(),
                                       *job_.to.committed));
  }

  const WriteJob& job_;
  const EditQuery& query_;
  Schema written_;
  std::shared_ptr<arrow::Schema> table_form_ = ToArrowSchema(job_.to.schema());
  NewRows new_rows_;
  std::map<std::string, TouchedRows, std::less<>> files_;
  decltype(files_)::iterator last_ = files_.end();
  RowCounts counts_;
};

RowRemover RemoverFor(const WriteJob& job, std::string_view command) {
  return {job.to.table, command, job.scope.memory_limit / 4, job.to.committed.get()};
}

// The first commit after an upgrade gives the old rows their ids, and rows that were copied before it would lose them.
Change UnlessRowsWereNumbered(const WriteDestination& to, Change change) {
  const Snapshot* head = to.head();
  if (to.committed->format_version < 3 || head == nullptr || head->first_row_id) return change;
  return [change = std::move(change), next = to.committed->next_row_id](Attempt& attempt) {
    if (attempt.table().metadata().next_row_id != next) {
      Fail(ErrorKind::kConflict, "another writer has given the rows of {} their ids", attempt.table().Label());
    }
    change(attempt);
  };
}

void ApplyEdit(const WriteJob& job, RowRemover& remover, const ReadBasis& basis,
               const std::shared_ptr<NewFiles>& new_rows) {
  Edit edit = remover.Finish(basis, new_rows, job.to.snapshot);
  if (edit.change) {
    job.Apply(UnlessRowsWereNumbered(job.to, std::move(edit.change)), std::move(edit.written));
  } else if (job.scope.transaction.is_open()) {
    job.Apply(RequireNoNewRows(basis, job.to.snapshot.branch), {});  // A later statement may rely on there being none.
  }
}

}  // namespace

RowCounts EditRows(const WriteJob& job, const EditQuery& query) {
  std::vector<FileTask> tasks;
  RowRemover remover = RemoverFor(job, query.command);
  EditCollector collector(job, query);
  job.Read(query.text.ForEngine(job.scope, job.with), EditColumns(job.to.schema(), query.has_rows),
           [&](const Batch& rows) { collector.Add(rows); });
  const std::shared_ptr<NewFiles> new_rows = collector.FinishRows();
  collector.RemoveOldRows(remover, tasks);
  const Isolation isolation = query.is_serializable ? Isolation::kSerializable : remover.isolation();
  ApplyEdit(job, remover, job.to.Basis(query.filter, isolation), new_rows);
  return collector.counts();
}

RowCounts DeleteMatching(const WriteJob& job, const Expression& filter) {
  const std::vector<FileTask> tasks = PlanFileTasks(job.to.table, job.to.head(), filter);
  const TaskReader reader(job.to.table, WithPosition({}), filter);
  RowRemover remover = RemoverFor(job, "delete");
  std::atomic<int64_t> deleted = 0;
  job.scope.runtime.executor->ParallelFor(tasks.size(), [&](size_t at) {
    CheckInterrupt(job.scope);
    deleted += remover.RemoveMatching(tasks[at], reader);
  });
  ApplyEdit(job, remover, job.to.Basis(filter, remover.isolation()), nullptr);
  return {.deleted = deleted};
}

std::string RowIdentityColumns(const WriteDestination& to, bool has_rows) {
  for (const Field& field : to.schema().fields) {
    if (const std::string name = ToLower(field.name); name == "_file" || name == "_pos" || name == "_row_id") {
      Fail(ErrorKind::kUsage, "the rows of {} cannot be changed, as its column {} hides Iceberg's own. Rename it",
           ToString(to.name.table), Quote(field.name));
    }
  }
  std::string place = Format("{0}._file AS calve_file, {0}._pos AS calve_pos", to.qualifier);
  if (!has_rows) return place;
  const bool has_ids = to.table.metadata().format_version >= 3;
  return Format("{}, {} AS calve_id", place, has_ids ? to.qualifier + "._row_id" : "CAST(NULL AS BIGINT)");
}

}  // namespace calve
