#pragma once

#include "sql/result_sink.h"
#include "sql/scope.h"
#include "sql/text/statement.h"

namespace calve {

// Whether it begins CALL [catalog.]system.NAME. Any other CALL is the engine's.
bool IsProcedureCall(const Statement& statement);

// Runs one of Iceberg's procedures, with the arguments and results that it has in Spark.
void RunCall(Scope& scope, const Statement& statement, ResultSink& sink);

}  // namespace calve
