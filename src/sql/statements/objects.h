#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "sql/statement_run.h"
#include "sql/text/syntax.h"

// The things that statements name, and the errors that point at those names.
namespace calve {

struct WrittenName {
  std::vector<std::string> parts;
  size_t offset = 0;
};

WrittenName TakeWrittenName(SqlTokens& tokens, std::string_view what);

[[noreturn]] void FailAtName(const StatementRun& run, const WrittenName& name, ErrorKind kind,
                             std::string_view problem);

struct SpaceName {
  std::string catalog;
  Namespace space;
};

// Two or more parts begin with a catalog if there is one of that name.
SpaceName ResolveSpace(const Scope& scope, std::vector<std::string> parts);

Catalog& CatalogOf(const Scope& scope, const std::string& name);
bool HasSpace(const Scope& scope, const SpaceName& name);

// A catalog's default namespace counts as there.
SpaceName RequireSpace(const StatementRun& run, const WrittenName& name);

// As in Spark, one part that is a catalog's name, and no namespace's, means that catalog's default namespace.
SpaceName RequireSpaceOrCatalog(const StatementRun& run, const WrittenName& name);

// As the statement's transaction sees it. If there is none, the error says what else has the name.
Table RequireTable(const StatementRun& run, const WrittenName& name);

std::optional<StoredView> FindView(const Scope& scope, const FullName& name);

// Null unless the name has one part. These come before the tables of catalogs.
const Temporary* FindTemporary(const Scope& scope, const std::vector<std::string>& name);
const std::string* FindConnectorName(const Scope& scope, const std::vector<std::string>& name);

// Whether either of those finds it.
bool IsTemporaryName(const Scope& scope, const std::vector<std::string>& name);

// What ends the statement after RENAME TO. One part stays in the same namespace.
TableName TakeNewName(const StatementRun& run, SqlTokens& tokens, const FullName& old_name);

// For what a catalog does at once, and ROLLBACK could not undo.
void RefuseInTransaction(const StatementRun& run, std::string_view what);

// Refuses credentials, which would be stored for all who can read the catalog.
void RefuseStoredSecrets(const Statement& statement, const OptionList& options);

// "('a', 'b')"
std::vector<std::string> TakeKeyList(SqlTokens& tokens);

// For the words that Spark and Flink use alike.
bool TakeDatabaseWord(SqlTokens& tokens);
bool TakePropertiesWord(SqlTokens& tokens);

// Runs SQL of our own making, in DuckDB's dialect, for its effect.
void RunQuietly(const StatementRun& run, std::string sql);

}  // namespace calve
