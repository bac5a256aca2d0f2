#pragma once

#include "table/commit/attempt.h"

namespace calve {

// Fails with kConflict unless files that were written for `planned` mean the same in the attempt's table. Another
// writer may have altered it, or taken the ids that a transaction gave to its own new columns and partitioning.
void RequireFilesStillFit(const TableMetadata& planned, const Attempt& attempt);

}  // namespace calve
