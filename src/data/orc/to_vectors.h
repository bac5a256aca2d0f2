#pragma once

#include <orc/Vector.hh>

#include "data/arrow_schema.h"

namespace calve {

// Fills a batch of the type ToOrcSchema(schema). Its strings point into `rows`. A timestamp that ORC cannot hold is a
// kInvalid error that names the column.
void FillOrcVectors(const Schema& schema, const arrow::RecordBatch& rows, orc::ColumnVectorBatch& vectors);

}  // namespace calve
