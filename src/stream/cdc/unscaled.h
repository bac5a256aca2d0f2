#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace calve {

// Nothing unless the text is base64 with its padding.
std::optional<std::string> FromBase64(std::string_view text);

// A decimal of any size as a JSON number, from the base64 of its unscaled value in two's complement. Nothing if the
// text is not that, or the number is longer than any database's.
std::optional<std::string> UnscaledToText(std::string_view base64, int64_t scale);

}  // namespace calve
