#include "sql/dispatch.h"

#include <array>

#include "sql/connectors/connector_table.h"
#include "sql/procedures/call.h"
#include "sql/statements/handlers.h"
#include "sql/streaming/jobs/streaming_insert.h"
#include "sql/write/write.h"

namespace calve {
namespace {

bool RunRowChange(const StatementRun& run) { return RunWrite(run.scope, run.engine(), run.statement, run.sink); }

// Those that may need no engine come first, since it takes a while to start.
constexpr auto kHandlers = std::to_array<StatementHandler>({
    RunCatalogStatement,
    RunUse,
    RunDatabaseStatement,
    RunSetting,
    RunTransactionControl,
    RunShow,
    RunDescribe,
    RunTemporaryStatement,
    RunConnectorStatement,
    RunCreateTable,
    RunRefreshTable,
    RunDropTable,
    RunAlterTable,
    RunComment,
    RunViewStatement,
    RunProcedure,
    RunStreamingInsert,
    RunRowChange,
});

}  // namespace

void Dispatch(const StatementRun& run) {
  for (const StatementHandler handler : kHandlers) {
    if (handler(run)) return;
  }
  RunInEngine(run);
}

}  // namespace calve
