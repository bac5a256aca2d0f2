#pragma once

#include "stream/columns/column.h"
#include "stream/source/chunk.h"

namespace calve {

// The chunk's first rows under the layout, a column at a time. Null if some value might not fit, so that each must be
// looked at.
Batch ProjectRows(const Chunk& chunk, const Layout& layout, int64_t most_rows);

}  // namespace calve
