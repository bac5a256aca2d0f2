#pragma once

#include <string>
#include <vector>

#include "sql/engine/engine.h"

namespace calve {

// The statements after which a new engine computes `query` as the session's does: they set its time zone, the other
// settings that change results where they are not the usual ones, and the variables that the query names.
std::vector<std::string> CopySessionState(Engine& session, const std::string& query);

}  // namespace calve
