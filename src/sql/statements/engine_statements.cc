// The statements that no handler knows, which are left to the engine.
#include "sql/dialect/rewriter.h"
#include "sql/statements/handlers.h"

namespace calve {
namespace {

void RefuseWhatWouldNotLast(SqlTokens& tokens) {
  const SqlToken& verb = tokens.Take();
  if (IsAmong(verb, " ATTACH DETACH IMPORT EXPORT CHECKPOINT ")) {
    tokens.FailAt(verb, "Calve keeps tables only in Iceberg catalogs. See CREATE CATALOG");
  }
  if (IsAmong(verb, " INSTALL LOAD FORCE ") || (verb.Is("ADD") && tokens.Peek().Is("JAR"))) {
    tokens.FailAt(verb, "Calve loads no extensions, modules or jars");
  }
  if (IsAmong(verb, " VACUUM ANALYZE OPTIMIZE ")) {
    tokens.FailAt(verb, "tables are maintained by CALL system.rewrite_data_files and the like, or by `calve maintain`");
  }
  if (verb.Is("ALTER")) tokens.FailAt(tokens.Peek(), "expected TABLE, VIEW or DATABASE");
  if (!verb.Is("CREATE")) return;
  tokens.TakeWords({"OR", "REPLACE"});
  const bool is_temporary = tokens.TakeIf("TEMPORARY") || tokens.TakeIf("TEMP");
  const SqlToken& kind = tokens.Peek();
  if (!IsAmong(kind, " MACRO FUNCTION TYPE SEQUENCE ")) {
    tokens.FailAt(kind, is_temporary ? "expected TABLE, VIEW, MACRO, TYPE or SEQUENCE"
                                     : "expected CATALOG, DATABASE, TABLE or VIEW: Iceberg stores nothing else");
  }
  if (!is_temporary) {
    tokens.FailAt(kind, Format("it would end with this session. Write CREATE TEMPORARY {}", ToUpper(kind.text)));
  }
}

}  // namespace

void RunInEngine(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  Statement statement = run.statement;
  if (tokens.TakeIf("EXPLAIN")) {
    const size_t begin = tokens.Peek().offset;
    if (tokens.TakeWords({"PLAN", "FOR"}))
      statement.text.replace(begin, tokens.taken_end() - begin, tokens.taken_end() - begin, ' ');
    tokens.TakeIf("ANALYZE");
    if (IsAmong(tokens.Peek(), " INSERT UPDATE DELETE MERGE CREATE DROP ")) {
      tokens.FailAt(tokens.Peek(), "expected a query: EXPLAIN shows the plans of queries only");
    }
  }
  RefuseWhatWouldNotLast(tokens);
  run.engine().Run(ToEngineDialect(statement, run.scope), run.sink);
}

}  // namespace calve
