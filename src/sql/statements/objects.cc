#include "sql/statements/objects.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "sql/text/place.h"
#include "table/change/table_outline.h"

namespace calve {

WrittenName TakeWrittenName(SqlTokens& tokens, std::string_view what) {
  const size_t offset = tokens.Peek().offset;
  return {.parts = TakeDottedName(tokens, what), .offset = offset};
}

void FailAtName(const StatementRun& run, const WrittenName& name, ErrorKind kind, std::string_view problem) {
  throw Error(kind, DescribeFault(run.statement, name.offset, problem));
}

SpaceName ResolveSpace(const Scope& scope, std::vector<std::string> parts) {
  if (parts.size() < 2 || !scope.catalogs.contains(parts.front())) return {scope.current_catalog, std::move(parts)};
  return {parts.front(), {parts.begin() + 1, parts.end()}};
}

Catalog& CatalogOf(const Scope& scope, const std::string& name) { return *scope.CatalogNamed(name).catalog; }

bool HasSpace(const Scope& scope, const SpaceName& name) {
  try {
    CatalogOf(scope, name.catalog).NamespaceProperties(name.space);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    return false;
  }
}

SpaceName RequireSpace(const StatementRun& run, const WrittenName& name) {
  SpaceName space = ResolveSpace(run.scope, name.parts);
  if (space.space != run.scope.CatalogNamed(space.catalog).default_space && !HasSpace(run.scope, space)) {
    FailAtName(run, name, ErrorKind::kNotFound,
               Format("there is no database {} in the catalog {}. See SHOW DATABASES", NamespaceToString(space.space),
                      Quote(space.catalog)));
  }
  return space;
}

SpaceName RequireSpaceOrCatalog(const StatementRun& run, const WrittenName& name) {
  const Scope& scope = run.scope;
  const std::string& first = name.parts.front();
  if (name.parts.size() == 1 && scope.catalogs.contains(first) &&
      name.parts != scope.CatalogNamed(scope.current_catalog).default_space &&
      !HasSpace(scope, ResolveSpace(scope, name.parts))) {
    return {first, scope.CatalogNamed(first).default_space};
  }
  return RequireSpace(run, name);
}

Table RequireTable(const StatementRun& run, const WrittenName& name) {
  if (IsTemporaryName(run.scope, name.parts)) {
    FailAtName(run, name, ErrorKind::kUsage,
               Format("{} is temporary, and this statement is for tables of a catalog", Quote(name.parts.front())));
  }
  const FullName full = run.scope.Resolve(name.parts);
  if (std::optional<Table> table = run.scope.transaction.Find(run.scope, full)) return *std::move(table);
  if (FindView(run.scope, full)) {
    FailAtName(run, name, ErrorKind::kUsage, Format("{} is a view, not a table", ToString(full.table)));
  }
  FailAtName(
      run, name, ErrorKind::kNotFound,
      Format("there is no table {} in the catalog {}. See SHOW TABLES", ToString(full.table), Quote(full.catalog)));
}

std::optional<StoredView> FindView(const Scope& scope, const FullName& name) {
  return CatalogOf(scope, name.catalog).LoadView(name.table);
}

const Temporary* FindTemporary(const Scope& scope, const std::vector<std::string>& name) {
  const auto found = scope.temporaries.find(FoldName(name.front()));
  return name.size() == 1 && found != scope.temporaries.end() ? &found->second : nullptr;
}

const std::string* FindConnectorName(const Scope& scope, const std::vector<std::string>& name) {
  for (const std::string& known : scope.connector_tables | std::views::keys) {
    if (name.size() == 1 && FoldName(known) == FoldName(name.front())) return &known;
  }
  return nullptr;
}

bool IsTemporaryName(const Scope& scope, const std::vector<std::string>& name) {
  return FindTemporary(scope, name) != nullptr || FindConnectorName(scope, name) != nullptr;
}

TableName TakeNewName(const StatementRun& run, SqlTokens& tokens, const FullName& old_name) {
  const WrittenName written = TakeWrittenName(tokens, "the new name");
  tokens.ExpectEnd();
  const std::vector<std::string>& parts = written.parts;
  if (parts.size() == 1) return {.space = old_name.table.space, .name = parts.front()};
  if (parts.size() > 2 && run.scope.catalogs.contains(parts.front()) && parts.front() != old_name.catalog) {
    FailAtName(run, written, ErrorKind::kUsage, "the new name must be in the same catalog");
  }
  return run.scope.Resolve(parts).table;
}

void RefuseInTransaction(const StatementRun& run, std::string_view what) {
  if (!run.scope.transaction.is_open()) return;
  run.statement.FailAt(0, Format("{} cannot be part of a transaction. Run COMMIT or ROLLBACK first", what));
}

void RefuseStoredSecrets(const Statement& statement, const OptionList& options) {
  if (const auto key = FindCredential(options.values)) statement.FailAt(options.offsets.at(*key), RefusalToStore(*key));
}

std::vector<std::string> TakeKeyList(SqlTokens& tokens) {
  std::vector<std::string> keys;
  tokens.Expect("(");
  do {
    keys.push_back(TakeOptionKey(tokens));
  } while (tokens.TakeIf(","));
  tokens.Expect(")");
  return keys;
}

bool TakeDatabaseWord(SqlTokens& tokens) {
  return tokens.TakeIf("DATABASE") || tokens.TakeIf("NAMESPACE") || tokens.TakeIf("SCHEMA");
}

bool TakePropertiesWord(SqlTokens& tokens) {
  return tokens.TakeIf("TBLPROPERTIES") || tokens.TakeIf("DBPROPERTIES") || tokens.TakeIf("PROPERTIES");
}

void RunQuietly(const StatementRun& run, std::string sql) {
  RowsOnlySink sink([](const Batch& /*batch*/) {});
  std::vector<size_t> offsets(sql.size() + 1);
  run.engine().Run({.source = run.statement, .text = std::move(sql), .source_offsets = std::move(offsets)}, sink);
}

}  // namespace calve
