#pragma once

#include <duckdb.hpp>

namespace calve {

// Makes a decimal's cast give the nearest FLOAT or DOUBLE. DuckDB's own rounds several times, and a literal is a
// decimal: 0.9999999999999999 would be stored as 1, and would not equal that number as another engine stored it.
void RegisterDecimalToReal(duckdb::ExtensionLoader& loader);

}  // namespace calve
