#pragma once

#include <duckdb.hpp>
#include <optional>
#include <string>
#include <vector>

#include "spec/schema.h"

// Iceberg's types as DuckDB's, and back. docs/sql-queries.md has the table.
namespace calve {

duckdb::LogicalType ToEngineType(const Type& type);
duckdb::vector<duckdb::LogicalType> ToEngineTypes(const Schema& schema);

// The fields' own names, but with "_1" and so on after one that differs from an earlier one only by case.
std::vector<std::string> EngineNames(const std::vector<Field>& fields);

// The nearest type that holds the values; a string where there is none. Nested fields are optional and have no ids.
Type FromEngineType(const duckdb::LogicalType& type);

// Optional columns with fresh ids. A name that comes again gets "_1", "_2" and so on.
Schema SchemaOfColumns(const std::vector<std::string>& names, const std::vector<duckdb::LogicalType>& types);

// A value of a primitive type other than variant, geometry and geography.
duckdb::Value ToEngineValue(const Type& type, const Value& value);

// Nothing unless `value` is a primitive of exactly ToEngineType(type).
std::optional<Value> FromEngineValue(const Type& type, const duckdb::Value& value);

}  // namespace calve
