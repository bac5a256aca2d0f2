#pragma once

#include <duckdb.hpp>
#include <memory>

#include "sql/scan/table_files.h"

// Reads a table through PlanScan() and TaskReader.
namespace calve {

duckdb::TableFunction TableScanFunction();
duckdb::unique_ptr<duckdb::FunctionData> BindTableScan(duckdb::TableCatalogEntry& entry,
                                                       std::shared_ptr<TableFiles> table);

}  // namespace calve
