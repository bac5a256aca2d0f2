#pragma once

#include <string>
#include <string_view>

#include "sql/text/statement.h"

namespace calve {

// "job.sql:3:8: problem", then that line of the statement without its secrets, then a caret under the byte.
std::string DescribeFault(const Statement& statement, size_t offset, std::string_view problem);

// Whether a message came from DescribeFault().
bool ShowsPlace(std::string_view message);

}  // namespace calve
