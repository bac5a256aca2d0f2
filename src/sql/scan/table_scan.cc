#include "sql/scan/table_scan.h"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include "sql/engine/errors.h"
#include "sql/scan/filters.h"
#include "sql/scan/plan_copies.h"
#include "sql/scan/scan_cursor.h"
#include "sql/scan/statistics.h"

namespace calve {
namespace {

struct TableBinding final : duckdb::TableFunctionData {
  duckdb::TableCatalogEntry* entry = nullptr;
  std::shared_ptr<TableFiles> table;
  const FileSet* narrowed = nullptr;  // By the query's filters.

  const FileSet& files() const {
    return narrowed != nullptr ? *narrowed : *InsideEngine([&] { return &table->Plan({}, {}); });
  }

  bool SupportStatementCache() const override { return false; }
};

const TableBinding& BindingOf(duckdb::optional_ptr<const duckdb::FunctionData> data) {
  return data->Cast<TableBinding>();
}

bool EveryRowPasses(const TableMetadata& metadata, const FileSet& files, const Expression& filter) {
  std::map<int32_t, FileFilter> filters;
  for (const PartitionSpec& spec : metadata.specs) filters.try_emplace(spec.id, filter, spec);
  return std::ranges::all_of(
      files.tasks, [&](const auto& task) { return filters.at(task->data.file.spec_id).MustMatch(task->data.file); });
}

// Plans the scan before DuckDB orders the joins, and takes away the filters that the plan alone satisfies.
void NarrowFiles(duckdb::ClientContext& context, duckdb::LogicalGet& get, duckdb::FunctionData* data,
                 duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& filters) {
  auto& binding = data->Cast<TableBinding>();
  std::vector<const Field*> columns;
  std::vector<FieldId> measured;
  for (const duckdb::ColumnIndex& column : get.GetColumnIds()) {
    columns.push_back(column.IsVirtualColumn() ? nullptr : binding.table->FieldOf(column.GetPrimaryIndex()));
    if (columns.back() != nullptr) measured.push_back(columns.back()->id);
  }
  Expression all = binding.narrowed != nullptr ? binding.narrowed->filter : Expression();
  duckdb::Value zone;
  const bool is_utc = context.TryGetCurrentSetting("TimeZone", zone) && zone.ToString() == "UTC";
  std::vector<Pruning> prunings;
  for (const auto& filter : filters) {
    all = And(std::move(all), prunings.emplace_back(PruningFor(*filter, columns, is_utc)).filter);
  }
  binding.narrowed = InsideEngine([&] { return &binding.table->Plan(all, measured, binding.narrowed); });
  for (size_t at = filters.size(); at-- > 0;) {
    if (prunings[at].is_exact &&
        EveryRowPasses(binding.table->table().metadata(), binding.files(), prunings[at].filter)) {
      filters.erase_at(at);
    }
  }
}

duckdb::unique_ptr<duckdb::NodeStatistics> CountRows(duckdb::ClientContext& /*context*/,
                                                     const duckdb::FunctionData* data) {
  const int64_t rows = BindingOf(data).files().rows;
  return duckdb::make_uniq<duckdb::NodeStatistics>(rows, rows);
}

// With this DuckDB answers count(*) itself.
duckdb::vector<duckdb::PartitionStatistics> CountExactly(duckdb::ClientContext& /*context*/,
                                                         duckdb::GetPartitionStatsInput& input) {
  const FileSet& files = BindingOf(input.bind_data).files();
  if (files.has_deletes) return {};
  duckdb::PartitionStatistics whole;
  whole.count = files.rows;
  whole.count_type = duckdb::CountType::COUNT_EXACT;
  return {whole};
}

duckdb::unique_ptr<duckdb::BaseStatistics> MeasureColumn(duckdb::ClientContext& /*context*/,
                                                         const duckdb::FunctionData* data, duckdb::column_t column) {
  const TableBinding& binding = BindingOf(data);
  const Field* field = binding.table->FieldOf(column);
  return field != nullptr ? StatisticsOf(*binding.table, binding.files(), *field) : nullptr;
}

duckdb::InsertionOrderPreservingMap<std::string> DescribeScan(duckdb::TableFunctionToStringInput& input) {
  const TableBinding& binding = BindingOf(input.bind_data);
  const FileSet& files = binding.files();
  duckdb::InsertionOrderPreservingMap<std::string> lines;
  lines["Table"] = binding.table->table().Label();
  if (const Snapshot* snapshot = binding.table->snapshot()) lines["Snapshot"] = std::to_string(snapshot->id);
  if (files.filter.op != Op::kTrue) lines["File Filter"] = ToString(files.filter, binding.table->schema());
  lines["Files"] = Format("{} of {}", files.tasks.size(), files.files_in_table);
  return lines;
}

duckdb::InsertionOrderPreservingMap<std::string> DescribeRun(duckdb::TableFunctionDynamicToStringInput& input) {
  const auto& work = input.global_state->Cast<ScanWork>();
  duckdb::InsertionOrderPreservingMap<std::string> lines;
  lines["Files Read"] = std::to_string(work.files_read());
  lines["Rows Read"] = std::to_string(work.rows_read());
  return lines;
}

void AddRunning(duckdb::TableFunction& function) {
  function.init_global =
      [](duckdb::ClientContext& /*context*/,
         duckdb::TableFunctionInitInput& input) -> duckdb::unique_ptr<duckdb::GlobalTableFunctionState> {
    const TableBinding& binding = BindingOf(input.bind_data);
    return InsideEngine([&] { return duckdb::make_uniq<ScanWork>(binding.table, binding.files(), input); });
  };
  function.init_local =
      [](duckdb::ExecutionContext& context, duckdb::TableFunctionInitInput& input,
         duckdb::GlobalTableFunctionState* work) -> duckdb::unique_ptr<duckdb::LocalTableFunctionState> {
    return duckdb::make_uniq<ScanCursor>(context.client, work->Cast<ScanWork>(), input);
  };
  function.function = [](duckdb::ClientContext& /*context*/, duckdb::TableFunctionInput& input,
                         duckdb::DataChunk& output) {
    InsideEngine([&] { input.local_state->Cast<ScanCursor>().Next(output); });
  };
  function.get_partition_data = [](duckdb::ClientContext& /*context*/, duckdb::TableFunctionGetPartitionInput& input) {
    return duckdb::OperatorPartitionData(input.local_state->Cast<ScanCursor>().split_number());
  };
}

void AddCopying(duckdb::TableFunction& function) {
  function.serialize = [](duckdb::Serializer& serializer, duckdb::optional_ptr<duckdb::FunctionData> data,
                          const duckdb::TableFunction& /*function*/) {
    const TableBinding& binding = BindingOf(data.get());
    WriteAddress(serializer, 100, binding.entry);
    WriteAddress(serializer, 101, binding.table.get());
    WriteAddress(serializer, 102, binding.narrowed);
  };
  function.deserialize = [](duckdb::Deserializer& deserializer, duckdb::TableFunction& /*function*/) {
    auto* entry = ReadAddress<duckdb::TableCatalogEntry>(deserializer, 100);
    auto data = BindTableScan(*entry, ReadAddress<TableFiles>(deserializer, 101)->shared_from_this());
    data->Cast<TableBinding>().narrowed = ReadAddress<const FileSet>(deserializer, 102);
    return data;
  };
}

}  // namespace

duckdb::unique_ptr<duckdb::FunctionData> BindTableScan(duckdb::TableCatalogEntry& entry,
                                                       std::shared_ptr<TableFiles> table) {
  auto binding = duckdb::make_uniq<TableBinding>();
  binding->entry = &entry;
  binding->table = std::move(table);
  return binding;
}

duckdb::TableFunction TableScanFunction() {
  duckdb::TableFunction function("calve_scan", {}, nullptr, RefuseCall);
  AddRunning(function);
  AddCopying(function);
  function.projection_pushdown = function.filter_pushdown = function.filter_prune = true;
  function.pushdown_complex_filter = NarrowFiles;
  function.pushdown_expression = [](duckdb::ClientContext& /*context*/, const duckdb::LogicalGet& /*get*/,
                                    duckdb::Expression& /*filter*/) { return true; };
  function.cardinality = CountRows;
  function.get_partition_stats = CountExactly;
  function.statistics = MeasureColumn;
  function.to_string = DescribeScan;
  function.dynamic_to_string = DescribeRun;
  function.get_bind_info = [](duckdb::optional_ptr<duckdb::FunctionData> data) {
    return duckdb::BindInfo(*BindingOf(data.get()).entry);
  };
  function.get_virtual_columns = [](duckdb::ClientContext& /*context*/,
                                    duckdb::optional_ptr<duckdb::FunctionData> data) {
    return BindingOf(data.get()).table->VirtualColumns();
  };
  return function;
}

}  // namespace calve
