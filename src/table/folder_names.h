#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

// The two halves of a folder's name such as "country=de", as Hive writes them.
namespace calve {

inline constexpr std::string_view kNullFolderValue = "__HIVE_DEFAULT_PARTITION__";

// A % that two hex digits do not follow stands for itself.
inline std::string UnescapeFolderName(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto byte = text.size() >= 3 && text.front() == '%' ? FromHex(text.substr(1, 2)) : std::nullopt;
    plain += byte ? byte->front() : text.front();
    text.remove_prefix(byte ? 3 : 1);
  }
  return plain;
}

}  // namespace calve
