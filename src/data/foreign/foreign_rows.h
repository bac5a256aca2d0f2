#pragma once

#include <functional>

#include "data/arrow_schema.h"

namespace calve {

// Hands over another program's rows in the Arrow form of `schema`, a few megabytes at a time. Values are not copied
// unless their type or layout differs.
//
// Columns and the fields of structs go by name, and one that is left out gets its default or null. Fails with kInvalid,
// naming the column, if the schema lacks it or a value does not fit. Required columns are not checked for nulls.
void FitRows(const arrow::RecordBatch& foreign, const Schema& schema, const std::function<void(const Batch&)>& consume);

// The same check of the columns' names, for data that may have no rows.
void CheckColumnNames(const arrow::Schema& foreign, const Schema& schema);

}  // namespace calve
