#pragma once

#include "sql/statement_run.h"

namespace calve {

// Gives the statement to the first handler that knows its kind, and otherwise to the engine.
void Dispatch(const StatementRun& run);

}  // namespace calve
