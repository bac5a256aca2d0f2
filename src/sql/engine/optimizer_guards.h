#pragma once

#include <duckdb.hpp>

namespace calve {

// Switches off or undoes the optimizations with which DuckDB 1.5.1 changes a query's result.
// tests/sql/scripts/query/optimizer.test has the queries: try them without this when DuckDB is upgraded.
void GuardOptimizer(duckdb::DBConfig& config);

}  // namespace calve
