#pragma once

#include <optional>
#include <string>
#include <vector>

namespace calve {

// The names of the catalogs in `config` or, without it, in Calve's own config files.
std::vector<std::string> ConfiguredCatalogs(const std::optional<std::string>& config);

}  // namespace calve
