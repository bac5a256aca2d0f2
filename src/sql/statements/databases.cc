// CREATE, ALTER and DROP DATABASE.
#include <ranges>

#include "sql/statements/handlers.h"
#include "sql/statements/objects.h"

namespace calve {
namespace {

void TakeDatabaseClauses(SqlTokens& tokens, OptionList& options) {
  while (!tokens.at_end()) {
    if (tokens.Peek().Is("COMMENT") || tokens.Peek().Is("LOCATION")) {
      const SqlToken& word = tokens.Take();
      options.values[ToLower(word.text)] = tokens.TakeString("its text");
      options.offsets[ToLower(word.text)] = word.offset;
    } else {
      if (!tokens.TakeIf("WITH")) tokens.ExpectEnd();
      TakePropertiesWord(tokens);
      TakeOptions(tokens, options);
    }
  }
}

void CreateDatabase(const StatementRun& run, SqlTokens& tokens) {
  const bool may_exist = tokens.TakeWords({"IF", "NOT", "EXISTS"});
  const WrittenName written = TakeWrittenName(tokens, "a database's name");
  OptionList options;
  TakeDatabaseClauses(tokens, options);
  RefuseStoredSecrets(run.statement, options);
  const SpaceName name = ResolveSpace(run.scope, written.parts);
  Catalog& catalog = CatalogOf(run.scope, name.catalog);
  if (!catalog.CreateNamespace(name.space)) {
    if (may_exist) return;
    FailAtName(run, written, ErrorKind::kAlreadyExists,
               Format("there is a database {} already", NamespaceToString(name.space)));
  }
  try {
    if (!options.values.empty()) catalog.UpdateNamespaceProperties(name.space, options.values, {});
  } catch (const Error&) {
    catalog.DropNamespace(name.space);
    throw;
  }
}

void AlterDatabase(const StatementRun& run, SqlTokens& tokens) {
  const WrittenName written = TakeWrittenName(tokens, "a database's name");
  OptionList set;
  std::vector<std::string> removed;
  if (tokens.TakeWords({"SET", "LOCATION"})) {
    set.values["location"] = tokens.TakeString("a location");
  } else if (tokens.TakeIf("SET")) {
    TakePropertiesWord(tokens);
    TakeOptions(tokens, set);
  } else if (tokens.TakeIf("RESET") || tokens.TakeIf("UNSET")) {
    TakePropertiesWord(tokens);
    removed = TakeKeyList(tokens);
  } else {
    tokens.FailAt(tokens.Peek(), "expected SET or RESET");
  }
  tokens.ExpectEnd();
  RefuseStoredSecrets(run.statement, set);
  const SpaceName name = RequireSpace(run, written);
  CatalogOf(run.scope, name.catalog).UpdateNamespaceProperties(name.space, set.values, removed);
}

// The tables' files stay, as after DROP TABLE.
void EmptyDatabase(Catalog& catalog, const Namespace& space) {
  for (const Namespace& inner : catalog.ListNamespaces(space)) {
    EmptyDatabase(catalog, inner);
    catalog.DropNamespace(inner);
  }
  // A namespace that only its contents imply goes with the last of them.
  try {
    const std::vector<TableName> tables = catalog.ListTables(space);
    for (const TableName& view : catalog.ListViews(space)) catalog.DropView(view);
    for (const TableName& table : tables) catalog.DropTable(table);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
  }
}

void DropDatabase(const StatementRun& run, SqlTokens& tokens) {
  const bool may_lack = tokens.TakeWords({"IF", "EXISTS"});
  const WrittenName written = TakeWrittenName(tokens, "a database's name");
  const bool cascade = !tokens.TakeIf("RESTRICT") && tokens.TakeIf("CASCADE");
  tokens.ExpectEnd();
  const SpaceName name = ResolveSpace(run.scope, written.parts);
  const std::string shown = NamespaceToString(name.space);
  if (!HasSpace(run.scope, name)) {
    if (may_lack) return;
    FailAtName(run, written, ErrorKind::kNotFound, Format("there is no database {}. See SHOW DATABASES", shown));
  }
  Catalog& catalog = CatalogOf(run.scope, name.catalog);
  if (cascade) EmptyDatabase(catalog, name.space);
  try {
    catalog.DropNamespace(name.space);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kConflict || cascade) throw;
    FailAtName(run, written, error.kind(), Format("the database {} is not empty. CASCADE drops what is in it", shown));
  }
  const Namespace current =
      run.scope.current_space | std::views::take(name.space.size()) | std::ranges::to<Namespace>();
  if (name.catalog == run.scope.current_catalog && current == name.space) {
    run.scope.current_space = run.scope.CatalogNamed(name.catalog).default_space;
  }
}

}  // namespace

bool RunDatabaseStatement(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  const SqlToken& verb = tokens.Take();
  const auto act = verb.Is("CREATE")  ? CreateDatabase
                   : verb.Is("ALTER") ? AlterDatabase
                   : verb.Is("DROP")  ? DropDatabase
                                      : nullptr;
  if (act == nullptr || !TakeDatabaseWord(tokens)) return false;
  RefuseInTransaction(run, ToUpper(verb.text) + " DATABASE");
  act(run, tokens);
  return true;
}

}  // namespace calve
