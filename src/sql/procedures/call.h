#pragma once

#include "sql/statement_run.h"

namespace calve {

// CALL [catalog.]system.NAME(...): one of Iceberg's procedures, with the arguments and results that it has in Spark.
// Any other CALL is the engine's.
bool RunProcedure(const StatementRun& run);

}  // namespace calve
