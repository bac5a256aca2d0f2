#pragma once

#include "cli/sql/console.h"

namespace calve {

// Reads statements from the terminal until it ends, and returns the exit status. Needs a live StopSignals.
int RunShell(SqlSession& session, Console& console);

}  // namespace calve
