// CREATE, REFRESH and DROP TABLE.
#include <utility>

#include "sql/dialect/rewriter.h"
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
  if (!IsTemporaryName(scope, like->name) && !FindView(scope, scope.Resolve(like->name))) {
    return {};
  }
  std::vector<std::string> parts;
  for (const std::string& part : like->name) parts.push_back(EngineName(part));
  return run.engine().Describe(ToEngineDialect({.text = "SELECT * FROM " + Join(parts, ".")}, scope)).fields;
}

// USING marks a statement as Spark's, where that type is an instant.
bool HasSparksTimestamp(const CreateTableStatement& table) {
  SqlTokens tokens = TokensOf(table.source);
  bool has_type = false;
  for (; !tokens.at_end() && !tokens.Peek().Is("AS"); tokens.Take()) {
    if (tokens.Peek().Is("USING")) return has_type;
    has_type |= tokens.Peek().Is("TIMESTAMP") && IsAmong(tokens.Peek(1), " , ) > NOT COMMENT DEFAULT ");
  }
  return false;
}

}  // namespace

bool RunCreateTable(const StatementRun& run) {
  const std::optional<CreateTableStatement> parsed = ParseCreateTable(run.statement);
  if (!parsed) return false;
  const CreateTableStatement& table = *parsed;
  const WrittenName written{.parts = table.name, .offset = table.name_offset};
  if (table.is_connector_table()) {
    run.statement.FailAt(table.options.offsets.at("connector"),
                         "leave out 'connector' = 'iceberg'. Give the catalog's options to CREATE CATALOG, and name "
                         "the table as catalog.database.table");
  }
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
  if (HasSparksTimestamp(table)) {
    run.sink.Remark("TIMESTAMP has no time zone here, as in Flink. For Spark's TIMESTAMP, write TIMESTAMP_LTZ");
  }
  return true;
}

// Every statement reads the catalog afresh, so there is nothing to refresh.
bool RunRefreshTable(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  if (!tokens.TakeWords({"REFRESH", "TABLE"})) return false;
  const WrittenName written = TakeWrittenName(tokens, "a table name");
  tokens.ExpectEnd();
  RequireTable(run, written);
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
    DropTable(CatalogOf(run.scope, name.catalog), name.table, purge);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    if (may_lack && !FindView(run.scope, name)) return true;
    RequireTable(run, written);
    throw;
  }
  return true;
}

}  // namespace calve
