#pragma once

#include <string>

#include "table/table.h"

namespace calve {

// Gives a column another type in one commit, keeping every stream's progress. Where Iceberg can widen the column, only
// the schema changes. Otherwise every data file is rewritten with the column under a new field id. A value that the
// type cannot hold exactly is a kInvalid error, and the table stays as it was. Returns the number of rows rewritten.
int64_t RetypeColumn(Table& table, const std::string& path, const Type& type, int64_t memory_limit);

}  // namespace calve
