#pragma once

#include "data/arrow_columns.h"

namespace calve {

// Another program's column as a primitive type. A type or value that does not fit exactly is a kInvalid error; only a
// double is rounded, to a float. The result has no offset, and its buffers span only its own cells.
ColumnData FitValues(const arrow::Array& column, const Type& type);

// The column's nulls, from bit 0. Null if there are none.
std::shared_ptr<arrow::Buffer> OwnValidity(const arrow::Array& column);

}  // namespace calve
