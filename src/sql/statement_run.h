#pragma once

#include <functional>

#include "sql/engine/engine.h"

namespace calve {

// One statement, and what it runs with.
struct StatementRun {
  const Statement& statement;
  Scope& scope;
  ResultSink& sink;
  std::function<Engine&()> engine;  // Started at its first use.
};

// Runs the statement and returns true if it is of a kind that the handler knows. dispatch.cc lists the handlers.
using StatementHandler = bool (*)(const StatementRun& run);

}  // namespace calve
