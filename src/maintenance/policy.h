#pragma once

#include "spec/table_metadata.h"
#include "table/commit/upkeep_property.h"

namespace calve {

// Whether streams and the server may compact the table and shorten its history unasked.
bool IsUpkeepEnabled(const TableMetadata& table);

}  // namespace calve
