#pragma once

#include <duckdb.hpp>

// DuckDB has no zoned timestamp with nanoseconds. TIMESTAMPTZ_NS is its TIMESTAMP_NS, in UTC, under another name.
namespace calve {

duckdb::LogicalType ZonedNanosType();

// Adds the name, and the casts that must not take such a value for a local time.
void RegisterZonedNanos(duckdb::ExtensionLoader& loader);

}  // namespace calve
