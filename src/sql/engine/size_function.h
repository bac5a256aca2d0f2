#pragma once

#include <duckdb.hpp>

namespace calve {

// size(x): the elements of a list or the entries of a map. Flink and Spark have one function for both, and DuckDB two.
duckdb::ScalarFunction SizeFunction();

}  // namespace calve
