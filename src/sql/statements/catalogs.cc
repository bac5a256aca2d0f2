// CREATE, DROP and USE CATALOG, and USE.
#include <utility>

#include "sql/statements/catalog_options.h"
#include "sql/statements/handlers.h"
#include "sql/statements/objects.h"

namespace calve {
namespace {

WrittenName TakeCatalogName(SqlTokens& tokens) {
  const size_t offset = tokens.Peek().offset;
  return {.parts = {tokens.TakeName("a catalog's name")}, .offset = offset};
}

void CreateCatalog(const StatementRun& run, SqlTokens& tokens) {
  const bool may_exist = tokens.TakeWords({"IF", "NOT", "EXISTS"});
  const WrittenName written = TakeCatalogName(tokens);
  const std::string& name = written.parts.front();
  if (tokens.TakeIf("COMMENT")) tokens.TakeString("a comment");
  tokens.Expect("WITH");
  OptionList options;
  TakeOptions(tokens, options);
  tokens.ExpectEnd();
  if (FoldName(name) == "system" || FoldName(name) == "temp") {
    FailAtName(run, written, ErrorKind::kUsage, Format("the name {} is reserved", Quote(name)));
  }
  for (const auto& [other, opened] : run.scope.catalogs) {
    if (FoldName(other) != FoldName(name)) continue;
    if (may_exist) return;
    FailAtName(run, written, ErrorKind::kAlreadyExists, Format("there is a catalog {} already", Quote(other)));
  }
  AddCatalog(run.scope, name, CatalogFromOptions(run.statement, name, options));
}

void DropCatalog(const StatementRun& run, SqlTokens& tokens) {
  const bool may_lack = tokens.TakeWords({"IF", "EXISTS"});
  const WrittenName written = TakeCatalogName(tokens);
  const std::string& name = written.parts.front();
  tokens.ExpectEnd();
  RefuseInTransaction(run, "DROP CATALOG");
  if (name == run.scope.current_catalog) {
    FailAtName(run, written, ErrorKind::kUsage, "this is the current catalog. Run USE CATALOG with another first");
  }
  if (run.scope.catalogs.erase(name) == 0 && !may_lack) {
    FailAtName(run, written, ErrorKind::kNotFound, Format("there is no catalog {}. See SHOW CATALOGS", Quote(name)));
  }
}

void UseCatalog(Scope& scope, const std::string& name) {
  scope.current_space = RequireCatalog(scope, name).default_space;
  scope.current_catalog = name;
}

}  // namespace

bool RunCatalogStatement(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  if (tokens.TakeWords({"CREATE", "CATALOG"})) {
    CreateCatalog(run, tokens);
  } else if (tokens.TakeWords({"DROP", "CATALOG"})) {
    DropCatalog(run, tokens);
  } else {
    return false;
  }
  return true;
}

bool RunUse(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  if (tokens.Peek(2).is_name() && (tokens.TakeWords({"USE", "CATALOG"}) || tokens.TakeWords({"SET", "CATALOG"}))) {
    const std::string name = tokens.TakeName("a catalog's name");
    tokens.ExpectEnd();
    UseCatalog(run.scope, name);
    return true;
  }
  if (!tokens.TakeIf("USE")) return false;
  const bool is_database = tokens.Peek(1).is_name() && TakeDatabaseWord(tokens);
  const WrittenName name = TakeWrittenName(tokens, "a database's name");
  tokens.ExpectEnd();
  SpaceName space = is_database ? RequireSpace(run, name) : RequireSpaceOrCatalog(run, name);
  run.scope.current_catalog = std::move(space.catalog);
  run.scope.current_space = std::move(space.space);
  return true;
}

}  // namespace calve
