// ALTER TABLE and COMMENT ON.
#include <algorithm>
#include <utility>

#include "sql/statements/alter/actions.h"
#include "sql/statements/define_table.h"
#include "sql/statements/handlers.h"
#include "sql/statements/objects.h"
#include "table/change/file_changes.h"
#include "table/change/schema_changes.h"
#include "table/change/table_changes.h"

namespace calve {
namespace {

Change TakePropertiesToSet(const Statement& statement, SqlTokens& tokens) {
  OptionList options;
  TakeOptions(tokens, options);
  CheckTableOptions(statement, options);
  for (const char* key : {"location", "connector"}) {
    if (options.offsets.contains(key))
      statement.FailAt(options.offsets[key], Format("a table's {} cannot change", key));
  }
  if (!options.values.contains("format-version")) return UpdateProperties(std::move(options.values));
  const int64_t version = std::clamp<int64_t>(GetInteger(options.values, "format-version", 0), 0, INT32_MAX);
  options.values.erase("format-version");
  return Transaction({UpgradeFormat(static_cast<int>(version)), UpdateProperties(std::move(options.values))});
}

Change TakePropertyAction(const Statement& statement, SqlTokens& tokens) {
  if (tokens.Peek().Is("SET") && tokens.Peek(1).Is("LOCATION")) {
    tokens.FailAt(tokens.Peek(1), "a table's location cannot change");
  }
  if (tokens.TakeWords({"SET", "TBLPROPERTIES"}) || (tokens.Peek(1).Is("(") && tokens.TakeIf("SET"))) {
    return TakePropertiesToSet(statement, tokens);
  }
  if (!tokens.TakeIf("RESET") && !tokens.TakeWords({"UNSET", "TBLPROPERTIES"})) return {};
  tokens.TakeWords({"IF", "EXISTS"});
  const SqlToken& start = tokens.Peek();
  std::vector<std::string> keys = TakeKeyList(tokens);
  if (std::ranges::contains(keys, "format-version")) tokens.FailAt(start, "the format version cannot be reset");
  return UpdateProperties({}, std::move(keys));
}

}  // namespace

bool RunAlterTable(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  if (!tokens.TakeWords({"ALTER", "TABLE"})) return false;
  const bool may_lack = tokens.TakeWords({"IF", "EXISTS"});
  const WrittenName written = TakeWrittenName(tokens, "a table name");
  const FullName name = run.scope.Resolve(written.parts);
  const bool is_temporary = IsTemporaryName(run.scope, written.parts);
  if (may_lack && !is_temporary && !run.scope.transaction.Find(run.scope, name)) return true;
  const Table table = RequireTable(run, written);
  if (!tokens.Peek(2).Is("TO") && tokens.TakeWords({"RENAME", "TO"})) {
    RefuseInTransaction(run, "RENAME TO");
    CatalogOf(run.scope, name.catalog).RenameTable(name.table, TakeNewName(run, tokens, name));
    return true;
  }
  Change change = TakePropertyAction(run.statement, tokens);
  if (!change) change = TakeRefAction(tokens);
  if (!change) change = TakeLayoutAction(tokens);
  if (!change) change = TakeColumnAction(tokens, table.metadata().schema());
  if (!change) {
    tokens.FailAt(tokens.Peek(),
                  "expected ADD, ALTER, CREATE, DROP, MODIFY, RENAME, REPLACE, RESET, SET, UNSET or WRITE");
  }
  tokens.ExpectEnd();
  run.scope.transaction.Apply(run.scope, name, std::move(change));
  return true;
}

bool RunComment(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  if (!tokens.TakeWords({"COMMENT", "ON"})) return false;
  const bool on_column = tokens.TakeIf("COLUMN");
  const bool on_database = !on_column && TakeDatabaseWord(tokens);
  if (!on_column && !on_database && !tokens.TakeIf("TABLE")) {
    tokens.FailAt(tokens.Peek(), "expected TABLE, COLUMN or DATABASE");
  }
  WrittenName name = TakeWrittenName(tokens, "a name");
  tokens.Expect("IS");
  const std::string text = tokens.TakeIf("NULL") ? "" : tokens.TakeString("a comment");
  tokens.ExpectEnd();
  const Properties set = text.empty() ? Properties{} : Properties{{"comment", text}};
  const std::vector<std::string> removed(text.empty() ? 1 : 0, "comment");
  if (on_database) {
    RefuseInTransaction(run, "COMMENT ON DATABASE");
    const SpaceName space = RequireSpace(run, name);
    CatalogOf(run.scope, space.catalog).UpdateNamespaceProperties(space.space, set, removed);
    return true;
  }
  Change change = UpdateProperties(set, removed);
  if (on_column) {
    if (name.parts.size() < 2) FailAtName(run, name, ErrorKind::kUsage, "expected table.column");
    change = AlterColumns({column::SetDoc{.path = name.parts.back(), .doc = text}});
    name.parts.pop_back();
  }
  RequireTable(run, name);
  run.scope.transaction.Apply(run.scope, run.scope.Resolve(name.parts), std::move(change));
  return true;
}

}  // namespace calve
