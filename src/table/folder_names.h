#pragma once

#include <string_view>

namespace calve {

// How Hive writes a null in a folder's name such as "country=de". Both halves of such a name are percent-encoded.
inline constexpr std::string_view kNullFolderValue = "__HIVE_DEFAULT_PARTITION__";

}  // namespace calve
