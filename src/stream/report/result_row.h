#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>

namespace calve {

using ResultRow = nlohmann::ordered_json;

// Milliseconds since 1970, as a zoned timestamp is shown.
std::string TimeText(int64_t millis);

}  // namespace calve
