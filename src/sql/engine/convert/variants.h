#pragma once

#include <duckdb.hpp>
#include <duckdb/common/types/variant.hpp>
#include <string_view>

#include "data/variant.h"

// Between Parquet's variant encoding and DuckDB's VARIANT vectors. A value that goes there and back keeps its types.
namespace calve {

// Sets one row of a flat vector. Damage is a kInvalid error.
void PutEngineVariant(std::string_view metadata, std::string_view value, duckdb::Vector& vector, duckdb::idx_t row);

// The row is not null. What the encoding has no type for, such as an interval, becomes a string.
VariantBytes TakeEngineVariant(const duckdb::UnifiedVariantVectorData& variants, duckdb::idx_t row);

// DuckDB's variants have no zoned nanoseconds. One is kept as a plain one with these bytes after it.
inline constexpr std::string_view kZonedNanosMark = "\xff+00:00\xff";

}  // namespace calve
