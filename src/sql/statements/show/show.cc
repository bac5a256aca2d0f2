#include <map>
#include <ranges>
#include <set>

#include "catalog/config.h"
#include "sql/connectors/connector_table.h"
#include "sql/statements/handlers.h"
#include "sql/statements/show/definitions.h"
#include "sql/statements/show/describe.h"
#include "sql/statements/show/listing.h"
#include "sql/text/secrets.h"
#include "table/snapshot_files.h"

namespace calve {
namespace {

// It ends the statement.
NamePattern TakePattern(SqlTokens& tokens) {
  NamePattern pattern{.is_negated = tokens.TakeIf("NOT"), .ignores_case = tokens.TakeIf("ILIKE")};
  if (pattern.is_negated || pattern.ignores_case || tokens.Peek().Is("LIKE") ||
      tokens.Peek().kind == SqlToken::Kind::kString) {
    tokens.TakeIf("LIKE");
    pattern.text = tokens.TakeString("a pattern");
  }
  tokens.ExpectEnd();
  return pattern;
}

bool TakeFromOrIn(SqlTokens& tokens) { return tokens.TakeIf("FROM") || tokens.TakeIf("IN"); }

void ShowNames(const StatementRun& run, const std::string& heading, const std::set<std::string>& names,
               const NamePattern& pattern = {}) {
  Listing listing({heading});
  for (const std::string& name : names) {
    if (pattern.Matches(name)) listing.Add({name});
  }
  listing.Send(run.sink);
}

void ShowCatalogs(const StatementRun& run, SqlTokens& tokens) {
  auto names = run.scope.catalogs | std::views::keys | std::ranges::to<std::set>();
  names.insert_range(ConfiguredCatalogs(run.scope.config_file));
  ShowNames(run, "catalog name", names, TakePattern(tokens));
}

void ShowDatabases(const StatementRun& run, SqlTokens& tokens) {
  SpaceName parent{.catalog = run.scope.current_catalog};
  if (TakeFromOrIn(tokens)) {
    const WrittenName name = TakeWrittenName(tokens, "a catalog or database");
    const bool is_catalog = name.parts.size() == 1 && run.scope.catalogs.contains(name.parts.front());
    parent = is_catalog ? SpaceName{.catalog = name.parts.front()} : RequireSpace(run, name);
  }
  const NamePattern pattern = TakePattern(tokens);
  std::set<std::string> names;
  for (const Namespace& space : CatalogOf(run.scope, parent.catalog).ListNamespaces(parent.space)) {
    names.insert(NamespaceToString(space));
  }
  ShowNames(run, "database name", names, pattern);
}

// As in Flink, the tables include the views, and those of the current database include what is temporary.
void ShowTables(const StatementRun& run, SqlTokens& tokens, bool only_views) {
  const Scope& scope = run.scope;
  std::set<std::string> names;
  SpaceName space{scope.current_catalog, scope.current_space};
  if (TakeFromOrIn(tokens)) {
    space = RequireSpaceOrCatalog(run, TakeWrittenName(tokens, "a database's name"));
  } else {
    for (const Temporary& temporary : scope.temporaries | std::views::values) {
      if (temporary.is_view || !only_views) names.insert(temporary.name);
    }
    if (!only_views) names.insert_range(scope.connector_tables | std::views::keys);
  }
  const NamePattern pattern = TakePattern(tokens);
  if (HasSpace(scope, space)) {
    Catalog& catalog = CatalogOf(scope, space.catalog);
    names.insert_range(catalog.ListViews(space.space) | std::views::transform(&TableName::name));
    if (!only_views) names.insert_range(catalog.ListTables(space.space) | std::views::transform(&TableName::name));
  }
  ShowNames(run, only_views ? "view name" : "table name", names, pattern);
}

void ShowCurrent(const StatementRun& run, SqlTokens& tokens) {
  const bool is_catalog = tokens.TakeIf("CATALOG");
  if (!is_catalog && !TakeDatabaseWord(tokens)) tokens.FailAt(tokens.Peek(), "expected CATALOG or DATABASE");
  tokens.ExpectEnd();
  ShowNames(run, is_catalog ? "current catalog name" : "current database name",
            {is_catalog ? run.scope.current_catalog : NamespaceToString(run.scope.current_space)});
}

std::string DefinitionOf(const StatementRun& run, const WrittenName& written) {
  if (const Temporary* temporary = FindTemporary(run.scope, written.parts))
    return WithoutSecrets(temporary->source.text);
  if (const std::string* connector = FindConnectorName(run.scope, written.parts)) {
    return WithoutSecrets(run.scope.connector_tables.at(*connector)->source.text);
  }
  const FullName name = run.scope.Resolve(written.parts);
  if (const std::optional<StoredView> view = FindView(run.scope, name)) return CreateViewSql(name, *view->metadata);
  return CreateTableSql(run.scope, name, RequireTable(run, written).metadata());
}

void ShowCreate(const StatementRun& run, SqlTokens& tokens) {
  if (!tokens.TakeIf("TABLE") && !tokens.TakeIf("VIEW")) tokens.FailAt(tokens.Peek(), "expected TABLE or VIEW");
  const WrittenName name = TakeWrittenName(tokens, "a name");
  tokens.ExpectEnd();
  ShowNames(run, "result", {DefinitionOf(run, name)});
}

void ShowProperties(const StatementRun& run, SqlTokens& tokens) {
  const WrittenName name = TakeWrittenName(tokens, "a table name");
  const std::vector<std::string> keys = tokens.at_end() ? std::vector<std::string>() : TakeKeyList(tokens);
  tokens.ExpectEnd();
  Properties properties;
  if (const std::optional<StoredView> view = FindView(run.scope, run.scope.Resolve(name.parts))) {
    properties = view->metadata->properties;
  } else {
    const Table table = RequireTable(run, name);
    properties = table.metadata().properties;
    properties["format-version"] = std::to_string(table.metadata().format_version);
  }
  Listing listing({"key", "value"});
  for (const auto& [key, value] : ShownProperties(properties)) {
    if (keys.empty() || std::ranges::contains(keys, key)) listing.Add({key, value});
  }
  listing.Send(run.sink);
}

void AddPartitionNames(const Table& table, const ManifestFile& manifest, std::set<std::string>& names) {
  const PartitionSpec& spec = table.metadata().SpecById(manifest.spec_id);
  if (manifest.content != ManifestContent::kData || spec.is_unpartitioned()) return;
  const std::vector<Field> type = table.metadata().PartitionTypeOf(spec);
  const auto add = [&](const ManifestEntry& entry) {
    if (!entry.is_live()) return;
    std::vector<std::string> parts;
    for (size_t i = 0; i < type.size(); ++i) {
      const TransformKind kind = spec.fields[i].transform.kind;
      if (kind == TransformKind::kVoid) continue;
      parts.push_back(Format("{}={}", type[i].name, PartitionValueText(kind, type[i].type, entry.file.partition[i])));
    }
    names.insert(Join(parts, "/"));
  };
  LoadManifest(table.storage(), table.metadata(), manifest, add, {.metric_fields = std::vector<FieldId>()});
}

void ShowPartitions(const StatementRun& run, SqlTokens& tokens) {
  const WrittenName name = TakeWrittenName(tokens, "a table name");
  const NamePattern pattern = TakePattern(tokens);
  const Table table = RequireTable(run, name);
  std::set<std::string> names;
  if (const Snapshot* head = table.metadata().Head()) {
    for (const ManifestFile& manifest : LoadManifestList(table.storage(), table.metadata(), *head))
      AddPartitionNames(table, manifest, names);
  }
  ShowNames(run, "partition name", names, pattern);
}

void ShowColumnsOf(const StatementRun& run, SqlTokens& tokens) {
  if (!TakeFromOrIn(tokens)) tokens.FailAt(tokens.Peek(), "expected FROM and a table");
  WrittenName name = TakeWrittenName(tokens, "a table name");
  if (TakeFromOrIn(tokens)) name.parts.insert_range(name.parts.begin(), TakeDottedName(tokens, "a database's name"));
  ShowColumns(run, name, TakePattern(tokens));
}

}  // namespace

bool RunShow(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  if (!tokens.TakeIf("SHOW")) return false;
  const SqlToken& what = tokens.Take();
  if (what.Is("TABLES") || what.Is("VIEWS")) {
    ShowTables(run, tokens, what.Is("VIEWS"));
    return true;
  }
  static const std::map<std::string, void (*)(const StatementRun&, SqlTokens&)> kForms = {
      {"CATALOGS", ShowCatalogs}, {"DATABASES", ShowDatabases},      {"NAMESPACES", ShowDatabases},
      {"SCHEMAS", ShowDatabases}, {"CURRENT", ShowCurrent},          {"CREATE", ShowCreate},
      {"COLUMNS", ShowColumnsOf}, {"TBLPROPERTIES", ShowProperties}, {"PARTITIONS", ShowPartitions}};
  const auto form = kForms.find(ToUpper(what.text));
  if (form == kForms.end()) {
    tokens.FailAt(what,
                  "expected CATALOGS, DATABASES, TABLES, VIEWS, COLUMNS, PARTITIONS, TBLPROPERTIES, CREATE or CURRENT");
  }
  form->second(run, tokens);
  return true;
}

}  // namespace calve
