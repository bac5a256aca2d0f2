#pragma once

#include <duckdb.hpp>

#include "sql/scan/table_files.h"

namespace calve {

// What the files' metrics say of a top-level column. DuckDB drops filters, narrows types and indexes arrays on the
// strength of it, so a bound is given only where every file has one, and each row is checked on its way in.
ColumnRange PromisedRange(const FileSet& files, const Field& column);

// For a vector that a VectorFiller has filled.
bool IsWithinBounds(const ColumnRange& promised, duckdb::Vector& vector, int64_t count);

// The promise in DuckDB's form; null if there is none.
duckdb::unique_ptr<duckdb::BaseStatistics> StatisticsOf(const TableFiles& table, const FileSet& files,
                                                        const Field& column);

}  // namespace calve
