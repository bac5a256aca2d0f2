#pragma once

#include "data/arrow_schema.h"

namespace calve {

// Fails with kInvalid if a required field is null where what contains it is not.
void CheckRequired(const arrow::RecordBatch& batch, const Schema& schema);

}  // namespace calve
