#pragma once

#include "sql/statement_run.h"

namespace calve {

// The handler of INSERT INTO from a stream, and of EXECUTE STATEMENT SET. Jobs that follow their sources run until the
// scope is interrupted, and then it returns as usual.
bool RunStreamingInsert(const StatementRun& run);

}  // namespace calve
