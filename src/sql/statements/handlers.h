#pragma once

#include "sql/statement_run.h"

// The StatementHandlers of the statements that define and show things.
namespace calve {

bool RunCatalogStatement(const StatementRun& run);
bool RunUse(const StatementRun& run);
bool RunDatabaseStatement(const StatementRun& run);
bool RunCreateTable(const StatementRun& run);
bool RunRefreshTable(const StatementRun& run);
bool RunDropTable(const StatementRun& run);
bool RunAlterTable(const StatementRun& run);
bool RunComment(const StatementRun& run);
bool RunViewStatement(const StatementRun& run);
bool RunTemporaryStatement(const StatementRun& run);
bool RunShow(const StatementRun& run);
bool RunDescribe(const StatementRun& run);
bool RunSetting(const StatementRun& run);
bool RunTransactionControl(const StatementRun& run);

// Any other statement. Refuses those that would make something that seems to last and does not.
void RunInEngine(const StatementRun& run);

}  // namespace calve
