#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "spec/schema.h"

// How Iceberg's types lie in memory. Every batch inside Calve has exactly these Arrow types:
//   int, long, float, double, boolean   the same        string                       utf8
//   decimal                             decimal128      binary, geometry, geography  binary
//   date                                date32          uuid, fixed                  fixed_size_binary
//   time                                time64[us]      unknown                      null
//   timestamps                          [us] or [ns], in "UTC" if zoned
//   struct, list, map                   the same        variant                      struct<metadata, value: binary>
// Each Arrow field has the column's own name, and its id under the metadata key "PARQUET:field_id".
namespace calve {

using Batch = std::shared_ptr<arrow::RecordBatch>;

std::shared_ptr<arrow::DataType> ToArrowType(const Type& type);
std::shared_ptr<arrow::Field> ToArrowField(const Field& field);
std::shared_ptr<arrow::Schema> ToArrowSchema(const Schema& schema);

// One cell of a primitive column.
Value ValueAt(const arrow::Array& column, int64_t row);

// A column of `length` copies of `value`, which may be null.
std::shared_ptr<arrow::Array> ConstantColumn(const Type& type, const Value& value, int64_t length);

}  // namespace calve
