#include "table/rows/file_rows.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <unordered_set>
#include <utility>

#include "base/error.h"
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

}  // namespace calve
