#pragma once

#include <duckdb.hpp>

#include "data/arrow_columns.h"
#include "data/arrow_schema.h"

namespace calve {

// Puts `count` cells of an Arrow column, from `first` on, into a fresh vector of ToEngineType(type). The vector may
// point into the column's buffers, and keeps them alive.
void FillVector(duckdb::ClientContext& context, const Type& type, const ColumnData& column, int64_t first,
                int64_t count, duckdb::Vector& vector);

// Resets the chunk, which has ToEngineTypes(schema), and fills it with rows from `first` on. Gives how many fitted.
int64_t FillChunk(duckdb::ClientContext& context, const Schema& schema, const arrow::RecordBatch& batch, int64_t first,
                  duckdb::DataChunk& chunk);

}  // namespace calve
