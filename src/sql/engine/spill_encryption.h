#pragma once

#include <duckdb.hpp>

namespace calve {

// Has DuckDB encrypt its temporary files, which may hold rows of an encrypted table. It comes with no cipher for that.
void EncryptSpills(duckdb::DatabaseInstance& database);

}  // namespace calve
