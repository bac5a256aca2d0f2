// CREATE and DROP TABLE.
#include <utility>

#include "sql/statements/define_table.h"
#include "sql/statements/handlers.h"
#include "sql/statements/objects.h"
#include "sql/write/write.h"
#include "table/drop.h"

namespace calve {
namespace {

// Of LIKE, if it names something that is not a table of a catalog.
std::vector<Field> ColumnsOfLikeSource(const StatementRun& run, const std::optional<LikeClause>& like) {
  if (!like) return {};
  const Scope& scope = run.scope;
  if (FindTemporary(scope, like->name) == nullptr && FindConnectorName(scope, like->name) == nullptr &&
      !FindView(scope, scope.Resolve(like->name))) {
    return {};
  }
  std::vector<std::string> parts;
  for (const std::string& part : like->name) parts.push_back(EngineName(part));
  return run.engine().Describe(ToEngineDialect({.text = "SELECT * FROM " + Join(parts, ".")}, scope)).fields;
}

}  // namespace

bool RunCreateTable(const StatementRun& run) {
  const std::optional<CreateTableStatement> parsed = ParseCreateTable(run.statement);
  if (!parsed) return false;
  const CreateTableStatement& table = *parsed;
  const WrittenName written{.parts = table.name, .offset = table.name_offset};
  if (table.temporary)
    FailAtName(run, written, ErrorKind::kUsage, "a temporary table with options needs a 'connector'");
  if (table.like && table.query) run.statement.FailAt(table.like->offset, "give LIKE or AS, not both");
  const FullName name = NameOfNewTable(run.scope, table);
  if (table.must_exist) RequireTable(run, written);
  if (!table.or_replace && run.scope.transaction.Find(run.scope, name)) {
    if (table.if_not_exists) return true;
    FailAtName(run, written, ErrorKind::kAlreadyExists, Format("the table {} exists already", ToString(name.table)));
  }
  try {
    if (table.query) {
      const auto define = [&](std::vector<Field> columns) { return DefineTable(run.scope, table, std::move(columns)); };
      RunCreateAs(run.scope, run.engine(), name, *table.query, define, run.sink);
    } else {
      run.scope.transaction.Apply(run.scope, name, DefineTable(run.scope, table, ColumnsOfLikeSource(run, table.like)));
    }
  } catch (const Error& error) {
    const bool lost_race = error.kind() == ErrorKind::kAlreadyExists && table.if_not_exists &&
                           CatalogOf(run.scope, name.catalog).Load(name.table, nullptr);
    if (!lost_race) throw;
  }
  return true;
}

bool RunDropTable(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  if (!tokens.TakeWords({"DROP", "TABLE"})) return false;
  const bool may_lack = tokens.TakeWords({"IF", "EXISTS"});
  const WrittenName written = TakeWrittenName(tokens, "a table name");
  const bool purge = tokens.TakeIf("PURGE");
  tokens.ExpectEnd();
  RefuseInTransaction(run, "DROP TABLE");
  const FullName name = run.scope.Resolve(written.parts);
  try {
    // Without loading it, so that a damaged table can be dropped.
    DropTable(CatalogOf(run.scope, name.catalog), name.table, purge, run.scope.runtime);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    if (may_lack && !FindView(run.scope, name)) return true;
    RequireTable(run, written);
    throw;
  }
  return true;
}

}  // namespace calve
