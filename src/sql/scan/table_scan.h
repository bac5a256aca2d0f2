#pragma once

#include <duckdb.hpp>

#include "spec/expression.h"

namespace calve {

class TableEntry;

// Reads the entry's rows through PlanScan() and TaskReader.
duckdb::TableFunction TableScanFunction(TableEntry& entry, duckdb::unique_ptr<duckdb::FunctionData>& bind_data);

// Passes every row that the plan's scans of that table can give, and usually few others: what a change must find
// unchanged when it commits.
Expression RowsReadBy(const duckdb::PhysicalOperator& plan, const TableEntry& entry);

}  // namespace calve
