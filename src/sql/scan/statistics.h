#pragma once

#include <duckdb.hpp>

#include "sql/scan/table_files.h"

namespace calve {

// What the files' metrics prove of a top-level column; null if nothing. DuckDB drops filters and narrows types on the
// strength of it, so a bound is given only where every file has one that can be trusted.
duckdb::unique_ptr<duckdb::BaseStatistics> StatisticsOf(const TableFiles& table, const FileSet& files,
                                                        const Field& column);

}  // namespace calve
