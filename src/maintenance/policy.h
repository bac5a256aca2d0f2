#pragma once

#include <string_view>

#include "spec/table_metadata.h"

namespace calve {

// True on the tables that Calve creates. Without it, nothing shortens a table's history unless a command asks.
inline constexpr std::string_view kUpkeepProperty = "calve.upkeep.enabled";

bool IsUpkeepEnabled(const TableMetadata& table);

}  // namespace calve
