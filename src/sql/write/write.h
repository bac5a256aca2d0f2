#pragma once

#include <functional>
#include <vector>

#include "sql/engine/engine.h"

// The statements that change a table's rows. One that fails or is interrupted leaves no change and no file. Outside
// BEGIN, one that another writer rules out is run again.
namespace calve {

// INSERT, UPDATE, DELETE, MERGE or TRUNCATE. False, with nothing done, for any other statement and for one that changes
// a temporary table of the engine's own.
bool RunWrite(Scope& scope, Engine& engine, const Statement& statement, ResultSink& sink);

// From a query's columns to the change that creates a table of as many, or gives an existing one those and no rows.
using DefineFromColumns = std::function<Change(std::vector<Field>)>;

// CREATE [OR REPLACE] TABLE ... AS: the table appears with its rows, in one commit.
void RunCreateAs(Scope& scope, Engine& engine, const FullName& name, const Statement& query,
                 const DefineFromColumns& define, ResultSink& sink);

}  // namespace calve
