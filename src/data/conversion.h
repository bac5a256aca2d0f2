#pragma once

#include "data/arrow_columns.h"

// From the primitive types that files hold to those of Iceberg's columns.
namespace calve {

// The unit of a date, time or timestamp; zero for any other type.
int64_t NanosPerTick(const arrow::DataType& type);

// Whether a column stored as `from` may be read as `to`, which is the Arrow form of an Iceberg type.
bool CanConvert(const arrow::DataType& from, const arrow::DataType& to);

// Fails with kInvalid if a value does not fit. Times finer than `to` are floored.
ColumnData Convert(const ColumnData& column, const std::shared_ptr<arrow::DataType>& to);

}  // namespace calve
