#pragma once

#include <string_view>

namespace calve {

// A named consumer of a table's changes keeps its position as a tag: this, and then its name. Expiry never removes one.
inline constexpr std::string_view kConsumerTagPrefix = "calve-consumer-";

}  // namespace calve
