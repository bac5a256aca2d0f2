#pragma once

#include <string_view>

#include "spec/table_metadata.h"

namespace calve {

// True on the tables that Calve creates. Without it, nothing shortens a table's history unless a command asks.
inline constexpr std::string_view kUpkeepProperty = "calve.upkeep.enabled";

// Whether streams and the server may compact the table and shorten its history unasked.
inline bool IsUpkeepEnabled(const TableMetadata& table) { return GetBoolean(table.properties, kUpkeepProperty, false); }

}  // namespace calve
