#pragma once

#include <duckdb.hpp>
#include <functional>

#include "sql/scope.h"

// The names of tables in DuckDB's parsed statements.
namespace calve {

// Makes each name mean to DuckDB what it means to Calve.
void ResolveTableNames(const Scope& scope, duckdb::SQLStatement& statement);

// For a view's query: also gives each name the scope's catalog and namespace where it has none, takes `own_name` for
// the scope's current catalog, and makes every error point at `place`.
void ResolveNamesInView(const Scope& scope, const std::string& own_name, duckdb::optional_idx place,
                        duckdb::QueryNode& query);

}  // namespace calve
