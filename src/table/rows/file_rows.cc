#include "table/rows/file_rows.h"

#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>

#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "data/arrow_status.h"
#include "spec/metadata_columns.h"

namespace calve {

std::vector<FileTask> PlanFileTasks(const Table& table, const Snapshot* snapshot, const Expression& filter) {
  std::vector<FileTask> tasks;
  PlanScan(table, {.snapshot = snapshot, .filter = filter}, [&](FileTask& task) {
    tasks.push_back(std::move(task));
    return true;
  });
  std::unordered_set<std::string_view> seen;
  for (const FileTask& task : tasks) {
    if (seen.insert(task.data.file.location).second) continue;
    Fail(ErrorKind::kInvalid, "the table lists {} twice, so its rows cannot be changed one by one",
         task.data.file.location);
  }
  return tasks;
}

std::span<const int64_t> LongsOf(const arrow::RecordBatch& batch, int column) {
  return {batch.column_data(column)->GetValues<int64_t>(1), static_cast<size_t>(batch.num_rows())};
}

Schema WithLineage(Schema schema, const TableMetadata& table) {
  if (table.format_version >= 3) schema.fields.append_range(std::array{RowIdColumn(), LastUpdatedColumn()});
  return schema;
}

Schema WithPosition(Schema schema) {
  schema.fields.push_back(PositionColumn());
  return schema;
}

Batch AsChangedRows(const arrow::RecordBatch& rows, const Schema& with_lineage, std::shared_ptr<arrow::Array> row_ids) {
  arrow::ArrayVector columns = rows.columns();
  if (columns.size() < with_lineage.fields.size()) {
    columns.push_back(std::move(row_ids));
    columns.push_back(ConstantColumn(LastUpdatedColumn().type, {}, rows.num_rows()));
  }
  return arrow::RecordBatch::Make(ToArrowSchema(with_lineage), rows.num_rows(), std::move(columns));
}

Batch WithoutStagedLineage(const Batch& rows, const TableMetadata& staged, const TableMetadata& committed) {
  if (staged.format_version < 3 || staged.last_sequence_number == committed.last_sequence_number) return rows;
  arrow::ArrayVector columns = rows->columns();
  const auto keep_below = [&](int column, int64_t bound) {
    arrow::Int64Builder kept;
    for (int64_t row = 0; const int64_t value : LongsOf(*rows, column)) {
      Check(columns[column]->IsValid(row++) && value < bound ? kept.Append(value) : kept.AppendNull());
    }
    columns[column] = Unwrap(kept.Finish());
  };
  keep_below(rows->num_columns() - 2, committed.next_row_id);
  keep_below(rows->num_columns() - 1, committed.last_sequence_number + 1);
  return arrow::RecordBatch::Make(rows->schema(), rows->num_rows(), std::move(columns));
}

}  // namespace calve
