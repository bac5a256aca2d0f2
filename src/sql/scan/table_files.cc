#include "sql/scan/table_files.h"

#include <algorithm>

#include "sql/engine/convert/types.h"
#include "table/scan/read_schema.h"

namespace calve {
namespace {

bool SameFilter(const Expression& a, const Expression& b) {
  return a.op == b.op && a.field_id == b.field_id && a.values == b.values &&
         std::ranges::equal(a.operands, b.operands, SameFilter);
}

void AddTask(FileSet& set, std::shared_ptr<const FileTask> task) {
  if (__builtin_add_overflow(set.rows, task->data.file.record_count, &set.rows)) set.rows = INT64_MAX;
  set.has_deletes |= !task->deletes.empty();
  set.tasks.push_back(std::move(task));
}

}  // namespace

TableFiles::TableFiles(Table table, const SnapshotChoice& at)
    : table_(std::move(table)), chosen_(ChooseSnapshot(table_, at)), virtual_fields_(ScanMetadataColumns()) {}

const FileSet& TableFiles::Plan(const Expression& filter, std::vector<FieldId> measured, const FileSet* wider) {
  std::ranges::sort(measured);
  for (const FileSet& set : plans_) {
    if (!std::ranges::includes(set.measured, measured)) continue;
    if (SameFilter(set.filter, filter)) return set;
    if (wider == nullptr && set.filter.op == Op::kTrue) wider = &set;
  }
  FileSet set{.filter = filter, .measured = std::move(measured)};
  if (wider != nullptr && std::ranges::includes(wider->measured, set.measured)) {
    std::map<int32_t, FileFilter> filters;
    for (const PartitionSpec& spec : table_.metadata().specs) filters.try_emplace(spec.id, filter, spec);
    for (const auto& task : wider->tasks) {
      const DataFile& file = task->data.file;
      if (filters.at(file.spec_id).MayMatch(file)) AddTask(set, task);
    }
    set.files_in_table = wider->files_in_table;
  } else {
    std::vector<FieldId> kept = FieldsOf(filter);
    kept.append_range(set.measured);
    std::ranges::sort(kept);
    const auto add = [&](FileTask& task) {
      std::vector<ColumnMetrics>& metrics = task.data.file.metrics;
      std::erase_if(metrics, [&](const ColumnMetrics& one) { return !std::ranges::binary_search(kept, one.field_id); });
      metrics.shrink_to_fit();
      AddTask(set, std::make_shared<FileTask>(std::move(task)));
      return true;
    };
    const PlanRequest request{.snapshot = snapshot(), .filter = filter, .keep_metrics = !set.measured.empty()};
    set.files_in_table = PlanScan(table_, request, add).files;
  }
  return plans_.emplace_back(std::move(set));
}

duckdb::virtual_column_map_t TableFiles::VirtualColumns() const {
  duckdb::virtual_column_map_t columns;
  columns[duckdb::COLUMN_IDENTIFIER_EMPTY] = {"", duckdb::LogicalTypeId::BOOLEAN};
  for (size_t at = 0; at < virtual_fields_.size(); ++at) {
    const Field& field = virtual_fields_[at];
    if (schema().FindField(field.name) != nullptr) continue;
    columns[duckdb::VIRTUAL_COLUMN_START + at] = {field.name, ToEngineType(field.type)};
  }
  return columns;
}

const Field* TableFiles::FieldOf(duckdb::column_t column) const {
  if (column < schema().fields.size()) return &schema().fields[column];
  const duckdb::column_t at = column - duckdb::VIRTUAL_COLUMN_START;
  return at < virtual_fields_.size() ? &virtual_fields_[at] : nullptr;
}

}  // namespace calve
