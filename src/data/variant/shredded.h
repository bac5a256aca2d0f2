#pragma once

#include "data/arrow_columns.h"

// A variant as files store it: a struct of `metadata` and of `value`, `typed_value` or both.
namespace calve {

// A column of such structs as Calve's struct<metadata, value>, with what was shredded put back into `value`. Fails with
// kInvalid if the column breaks the rules of shredding.
ColumnData RebuildVariants(const ColumnData& stored);

}  // namespace calve
