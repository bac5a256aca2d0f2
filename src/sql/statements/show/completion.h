#pragma once

#include <string>
#include <vector>

#include "sql/scope.h"

namespace calve {

// The keywords and names that continue the word at the end of `text`, sorted. A catalog that fails adds none.
std::vector<std::string> CompletionsOf(const Scope& scope, const std::string& text);

}  // namespace calve
