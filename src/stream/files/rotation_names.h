#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace calve {

// The names that a file may have had before it was rotated or compressed, the nearest first. For app.log.2.gz they are
// app.log.2, app.log.1, app.log.1.gz and the like, and last app.log; for app-2026-01-01.log, app.log.
std::vector<std::string> EarlierNames(std::string_view name);

}  // namespace calve
