#pragma once

#include <duckdb.hpp>

#include "sql/scope.h"

namespace calve {

inline constexpr const char* kCatalogType = "calve";

// After this, `ATTACH ':memory:' AS name (TYPE calve)` shows DuckDB the scope's catalog of that AttachedName(). DuckDB
// only reads through it: Calve runs every change itself.
void RegisterCatalogType(duckdb::DBConfig& config, Scope& scope);

}  // namespace calve
