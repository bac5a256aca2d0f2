#pragma once

#include <string_view>

namespace calve {

// The release, as "0.1.0".
std::string_view Version();

}  // namespace calve
