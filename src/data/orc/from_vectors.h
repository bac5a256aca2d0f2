#pragma once

#include <orc/Vector.hh>
#include <vector>

#include "data/arrow_columns.h"
#include "data/orc/orc_schema.h"

namespace calve {

// Copies the first `rows` cells out of `vectors`, which hold those parts of `column` whose column ids are `selected`.
// A value that is out of range for its type is a kInvalid error that names the column.
ColumnData FromOrcVectors(const OrcColumn& column, const std::vector<bool>& selected,
                          const orc::ColumnVectorBatch& vectors, int64_t rows);

}  // namespace calve
