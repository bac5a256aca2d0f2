#include "sql/statements/handlers.h"
#include "sql/text/syntax.h"

namespace calve {

bool RunTransactionControl(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  const bool begins = tokens.TakeIf("BEGIN") || tokens.TakeWords({"START", "TRANSACTION"});
  const bool commits = !begins && (tokens.TakeIf("COMMIT") || tokens.TakeIf("END"));
  if (!begins && !commits && !tokens.TakeIf("ROLLBACK") && !tokens.TakeIf("ABORT")) return false;
  if (begins && tokens.Peek().Is("STATEMENT")) {
    tokens.FailAt(tokens.Peek(), "write EXECUTE STATEMENT SET BEGIN ...; END");
  }
  if (!tokens.TakeIf("TRANSACTION")) tokens.TakeIf("WORK");
  tokens.ExpectEnd();
  if (begins) {
    run.scope.transaction.Begin();
  } else if (commits) {
    run.scope.transaction.Commit();
  } else {
    run.scope.transaction.RollBack();
  }
  return true;
}

}  // namespace calve
