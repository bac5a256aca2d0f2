#pragma once

#include <duckdb.hpp>
#include <memory>

#include "sql/scope.h"

namespace calve {

// An empty DuckDB in memory, within the scope's limits, that can attach the scope's catalogs and reaches no network.
std::unique_ptr<duckdb::DuckDB> OpenDatabase(Scope& scope);

// Why the engine does not run such a statement, if it does not.
std::optional<std::string> RefusalOf(const duckdb::SQLStatement& statement);

}  // namespace calve
