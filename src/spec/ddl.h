#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "spec/partition.h"

// Columns and partitioning as users write them. Every fault is a kUsage error that shows the place in the text.
namespace calve {

struct ColumnList {
  std::vector<Field> fields;         // With ids from 1.
  std::vector<FieldId> json_fields;  // Those declared JSON: strings that hold JSON text.
};

// Reads "id BIGINT NOT NULL, tags ARRAY<STRING>, at ROW<x INT, y INT> COMMENT 'place'". Type names are Iceberg's,
// Flink's, Spark's or DuckDB's; column names may stand in double quotes or backticks.
ColumnList ParseColumnList(std::string_view text);

// One type, with ids from 1 for what it contains.
Type ParseTypeName(std::string_view text);

struct PartitionTerm {
  std::string column;  // A dotted path.
  Transform transform;
};

// Reads "day(ts), bucket(16, id), country".
std::vector<PartitionTerm> ParsePartitionTerms(std::string_view text);

// A new table's spec: id 0, fields from 1000 with Iceberg's default names. Checks columns, types and name clashes.
PartitionSpec BindPartitionTerms(const std::vector<PartitionTerm>& terms, const Schema& schema);

// The reverse of the two above, without void fields.
std::string DescribePartitioning(const PartitionSpec& spec, const Schema& schema);

}  // namespace calve
