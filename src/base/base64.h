#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace calve {

// The standard alphabet, with padding.
std::string EncodeBase64(std::string_view bytes);

// Nothing unless the text is base64. The padding may be left out.
std::optional<std::string> DecodeBase64(std::string_view text);

}  // namespace calve
