#include "sql/engine/catalog/lookup.h"

#include "base/error.h"
#include "sql/engine/names.h"
#include "table/inspect/metadata_scan.h"

namespace calve {
namespace {

// A name that the catalog cannot hold names nothing in it. It may be a file's, which DuckDB tries next.
template <typename Look>
auto NothingIfUnfit(const Look& look) -> decltype(look()) {
  try {
    return look();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUsage && error.kind() != ErrorKind::kNotFound) throw;
    return {};
  }
}

Relation FindExactly(Scope& scope, const FullName& name) {
  if (name.table.space.empty()) return {};
  if (auto table = scope.transaction.Find(scope, name)) return FoundTable{.table = *std::move(table)};
  Catalog& catalog = *scope.CatalogNamed(name.catalog).catalog;
  if (auto view = NothingIfUnfit([&] { return catalog.LoadView(name.table); }))
    return FoundView{name, *std::move(view)};
  return {};
}

std::optional<TableName> InOwnCase(Catalog& catalog, const TableName& name) {
  Namespace space;
  for (const std::string& level : name.space) {
    std::vector<std::string> levels;
    for (const Namespace& inner : catalog.ListNamespaces(space)) levels.push_back(inner.back());
    const std::optional<std::string> match = MatchName(levels, level);
    if (!match) return std::nullopt;
    space.push_back(*match);
  }
  std::vector<std::string> names;
  for (const TableName& table : catalog.ListTables(space)) names.push_back(table.name);
  for (const TableName& view : catalog.ListViews(space)) names.push_back(view.name);
  return MatchName(names, name.name).transform([&](std::string match) { return TableName{space, std::move(match)}; });
}

Relation FindInOtherCase(Scope& scope, const FullName& name) {
  if (name.table.space.empty()) return {};
  Catalog& catalog = *scope.CatalogNamed(name.catalog).catalog;
  const std::optional<TableName> own = NothingIfUnfit([&] { return InOwnCase(catalog, name.table); });
  return own && *own != name.table ? FindExactly(scope, {name.catalog, *own}) : Relation();
}

struct TablePart {
  SnapshotChoice at;
  std::string metadata_table;
};

std::optional<TablePart> ParsePart(const std::string& part) {
  if (IsMetadataTableName(part)) return TablePart{.metadata_table = part};
  const auto after = [&](std::string_view prefix) {
    return ToLower(part).starts_with(prefix) ? part.substr(prefix.size()) : "";
  };
  for (const std::string& ref : {after("branch_"), after("tag_")}) {
    if (!ref.empty()) return TablePart{.at = {.ref = ref}};
  }
  if (const auto id = ParseInteger(after("snapshot_id_"))) return TablePart{.at = {.snapshot_id = id}};
  if (const auto millis = ParseInteger(after("at_timestamp_"))) return TablePart{.at = {.as_of_ms = millis}};
  return std::nullopt;
}

using Finder = Relation (*)(Scope&, const FullName&);

Relation FindPart(Scope& scope, const FullName& name, Finder find) {
  const auto& [space, last] = name.table;
  const size_t dollar = last.rfind('$');
  std::optional<TablePart> part = ParsePart(last);
  std::vector<FullName> owners;
  if (part) {
    owners.push_back({name.catalog, {{space.begin(), space.end() - 1}, space.back()}});
    if (space.size() == 1 && name.catalog == scope.current_catalog) {
      owners.push_back({name.catalog, {scope.current_space, space.back()}});
    }
  } else if (dollar != std::string::npos) {
    part = ParsePart(last.substr(dollar + 1));
    owners.push_back({name.catalog, {space, last.substr(0, dollar)}});
  }
  if (!part) return {};
  for (const FullName& owner : owners) {
    const Relation relation = find(scope, owner);
    const auto* found = std::get_if<FoundTable>(&relation);
    if (found != nullptr) return FoundTable{found->table, part->at, part->metadata_table};
  }
  return {};
}

}  // namespace

Relation FindRelation(Scope& scope, const FullName& name) {
  if (name.table.space.front() == kNoNamespace) return {};
  for (const Finder find : {FindExactly, FindInOtherCase}) {
    Relation relation = find(scope, name);
    if (std::holds_alternative<std::monostate>(relation)) relation = FindPart(scope, name, find);
    if (!std::holds_alternative<std::monostate>(relation)) return relation;
  }
  return {};
}

}  // namespace calve
