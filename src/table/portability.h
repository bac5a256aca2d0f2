#pragma once

#include <string_view>

#include "spec/table_metadata.h"

namespace calve {

// Logs one warning for each column that a commit has added and whose type Spark cannot read. `before` is null for a
// new table.
void WarnOfUnportableColumns(std::string_view table, const TableMetadata* before, const TableMetadata& after);

}  // namespace calve
