#pragma once

#include <duckdb.hpp>
#include <duckdb/planner/table_filter.hpp>
#include <optional>
#include <vector>

#include "spec/expression.h"

// DuckDB's filters as Iceberg's, which decide only what need not be read. DuckDB's own still test every row that is.
namespace calve {

// For =, <>, <, <=, > and >=. Nothing for any other.
std::optional<Op> OpOfComparison(duckdb::ExpressionType type);

struct Pruning {
  Expression filter;      // Passes every row that DuckDB's does.
  bool is_exact = false;  // And no other.
};

// `columns` has the field of each of the scan's column bindings; null for one that files know nothing of.
// `is_utc` is false unless the session's time zone is known to be UTC.
Pruning PruningFor(const duckdb::Expression& filter, const std::vector<const Field*>& columns, bool is_utc);

// With the values that the filter has now.
Expression PruningFor(const duckdb::TableFilter& filter, const Field& column);

// Whether the filter tightens as the query runs, as that of ORDER BY with LIMIT does.
bool Tightens(const duckdb::TableFilter& filter);

}  // namespace calve
