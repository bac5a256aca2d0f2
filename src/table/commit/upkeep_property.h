#pragma once

#include <string_view>

namespace calve {

// True on the tables that Calve creates. Without it, nothing shortens a table's history unless a command asks.
inline constexpr std::string_view kUpkeepProperty = "calve.upkeep.enabled";

}  // namespace calve
