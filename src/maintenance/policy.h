#pragma once

#include "spec/table_metadata.h"
#include "table/commit/upkeep_property.h"

namespace calve {

bool IsUpkeepEnabled(const TableMetadata& table);

}  // namespace calve
