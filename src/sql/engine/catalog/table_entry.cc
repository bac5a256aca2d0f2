#include "sql/engine/catalog/table_entry.h"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/storage/table_storage_info.hpp>

#include "base/text.h"
#include "sql/engine/convert/types.h"
#include "sql/scan/source_scan.h"
#include "sql/scan/table_files.h"
#include "sql/scan/table_scan.h"
#include "table/inspect/metadata_scan.h"

namespace calve {
namespace {

duckdb::CreateTableInfo DescribeToEngine(duckdb::SchemaCatalogEntry& space, const std::string& name,
                                         const Schema& schema) {
  duckdb::CreateTableInfo info(space, name);
  const std::vector<std::string> names = EngineNames(schema.fields);
  for (size_t at = 0; at < names.size(); ++at) {
    const Field& field = schema.fields[at];
    duckdb::ColumnDefinition column(names[at], ToEngineType(field.type));
    if (!field.doc.empty()) column.SetComment(field.doc);
    info.columns.AddColumn(std::move(column));
    if (field.required)
      info.constraints.push_back(duckdb::make_uniq<duckdb::NotNullConstraint>(duckdb::LogicalIndex(at)));
  }
  return info;
}

class ReadOnlyEntry : public duckdb::TableCatalogEntry {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-rvalue-reference-param-not-moved): DuckDB moves from its parts.
  ReadOnlyEntry(duckdb::SchemaCatalogEntry& space, duckdb::CreateTableInfo&& info)
      : TableCatalogEntry(space.catalog, space, info) {}

  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(duckdb::ClientContext& /*context*/,
                                                           duckdb::column_t /*column*/) override {
    return nullptr;
  }
  duckdb::TableStorageInfo GetStorageInfo(duckdb::ClientContext& /*context*/) override { return {}; }
};

class TableEntry final : public ReadOnlyEntry {
 public:
  TableEntry(duckdb::SchemaCatalogEntry& space, const std::string& used_name, std::shared_ptr<TableFiles> files)
      : ReadOnlyEntry(space, DescribeToEngine(space, used_name, files->schema())), files_(std::move(files)) {
    const Properties& properties = files_->table().metadata().properties;
    if (const auto text = properties.find("comment"); text != properties.end()) comment = text->second;
  }

  duckdb::TableFunction GetScanFunction(duckdb::ClientContext& /*context*/,
                                        duckdb::unique_ptr<duckdb::FunctionData>& bind_data) override {
    bind_data = BindTableScan(*this, files_);
    return TableScanFunction();
  }

  duckdb::TableStorageInfo GetStorageInfo(duckdb::ClientContext& /*context*/) override {
    duckdb::TableStorageInfo info;
    if (files_->snapshot() == nullptr) return {.cardinality = 0};
    const Properties& summary = files_->snapshot()->summary;
    if (const auto total = summary.find("total-records"); total != summary.end()) {
      info.cardinality = std::max<int64_t>(ParseInteger(total->second).value_or(0), 0);
    }
    return info;
  }

  duckdb::virtual_column_map_t GetVirtualColumns() const override { return files_->VirtualColumns(); }

 private:
  std::shared_ptr<TableFiles> files_;
};

class MetadataTableEntry final : public ReadOnlyEntry {
 public:
  MetadataTableEntry(duckdb::SchemaCatalogEntry& space, const std::string& used_name, RowSource rows)
      : ReadOnlyEntry(space, DescribeToEngine(space, used_name, rows.schema)),
        source_(std::make_shared<SharedSource>(std::move(rows))) {}

  duckdb::TableFunction GetScanFunction(duckdb::ClientContext& /*context*/,
                                        duckdb::unique_ptr<duckdb::FunctionData>& bind_data) override {
    bind_data = BindSourceScan(source_);
    return SourceScanFunction();
  }

 private:
  std::shared_ptr<SharedSource> source_;
};

// A MetadataScan cannot pause, so the columns that the query uses are gathered first.
RowSource MetadataRows(const FoundTable& found) {
  const auto open = [found](const std::vector<std::string>& columns) -> std::move_only_function<Batch()> {
    std::vector<Batch> batches;
    const MetadataScan scan(found.table, found.metadata_table, {.columns = columns, .at = found.at});
    scan.Read([&](const Batch& batch) { batches.push_back(batch); });
    return [batches = std::move(batches), next = size_t{0}]() mutable {
      return next < batches.size() ? std::move(batches[next++]) : nullptr;
    };
  };
  return {.schema = MetadataScan(found.table, found.metadata_table, {.at = found.at}).schema(), .open_columns = open};
}

}  // namespace

std::unique_ptr<duckdb::CatalogEntry> MakeTableEntry(duckdb::SchemaCatalogEntry& space, const std::string& name,
                                                     const FoundTable& found) {
  if (found.metadata_table.empty()) {
    return std::make_unique<TableEntry>(space, name, std::make_shared<TableFiles>(found.table, found.at));
  }
  return std::make_unique<MetadataTableEntry>(space, name, MetadataRows(found));
}

}  // namespace calve
