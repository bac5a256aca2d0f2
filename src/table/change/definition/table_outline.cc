#include "table/change/table_outline.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "storage/location.h"

namespace calve {

TableDefinition BindOutline(TableOutline outline) {
  TableDefinition definition{.schema = std::move(outline.schema), .properties = std::move(outline.properties)};
  Schema& schema = definition.schema;
  for (Field& field : schema.fields) {
    const auto names_it = [&](const std::string& key) { return FoldName(key) == FoldName(field.name); };
    field.required |= std::ranges::any_of(outline.key, names_it);
  }
  AssignFreshIds(schema.fields, 0);
  const auto id_of = [&](const std::string& path, std::string_view use) {
    const Field* field = schema.FindField(std::string_view(path));
    if (field == nullptr) Fail(ErrorKind::kUsage, "the {} names {}, but there is no such column", use, Quote(path));
    return field->id;
  };
  for (const std::string& path : outline.key) schema.identifier_field_ids.push_back(id_of(path, "primary key"));
  definition.spec = BindPartitionTerms(outline.partitioning, schema);
  for (const SortTerm& sort : outline.sort_order) {
    definition.sort_order.fields.push_back({.source_id = id_of(sort.term.column, "sort order"),
                                            .transform = sort.term.transform,
                                            .ascending = sort.ascending,
                                            .nulls_first = sort.nulls_first});
  }
  return definition;
}

void ApplyCatalogDefaults(const Properties& catalog, Properties& properties) {
  constexpr std::string_view kDefault = "table-default.";
  constexpr std::string_view kOverride = "table-override.";
  for (const auto& [key, value] : catalog) {
    if (key.starts_with(kDefault)) properties.emplace(key.substr(kDefault.size()), value);
    if (key.starts_with(kOverride)) properties[key.substr(kOverride.size())] = value;
  }
}

// Two tables in one folder would each take the other's files for orphans.
Change MoveNewTable(const Properties& catalog, const std::string& location) {
  const bool is_hadoop = ToLower(GetString(catalog, "type")) == "hadoop";
  return [location = LocationToRecord(location), is_hadoop](Attempt& attempt) {
    if (location == attempt.metadata().location) return;
    if (attempt.table().exists()) Fail(ErrorKind::kUsage, "a table that is replaced keeps its location");
    if (is_hadoop) Fail(ErrorKind::kUsage, "a Hadoop catalog keeps this table at {}", attempt.metadata().location);
    for (const FileInfo& file : attempt.storage().List(JoinLocation(location, "metadata"))) {
      if (!FileNameOf(file.location).contains(".metadata.json")) continue;
      Fail(ErrorKind::kAlreadyExists, "{} holds a table already. CALL system.register_table adds it to a catalog",
           location);
    }
    attempt.Stage({update::SetLocation{location}});
  };
}

bool IsClientSetting(std::string_view key) {
  static constexpr auto kClients = std::to_array<std::string_view>(
      {"s3.", "gcs.", "adls.", "client.", "glue.", "jdbc.", "rest.", "header.", "properties.", "fs."});
  return key == "token" || key == "credential" || key == "password" ||
         std::ranges::any_of(kClients, [&](std::string_view prefix) { return key.starts_with(prefix); });
}

std::optional<std::string> FindCredential(const Properties& properties) {
  for (const auto& [key, shown] : Redacted(properties)) {
    if (IsClientSetting(key) && shown != properties.at(key)) return key;
  }
  return std::nullopt;
}

std::string RefusalToStore(std::string_view credential) {
  return Format("{} would be stored for every reader to see. Give it to the catalog instead", Quote(credential));
}

}  // namespace calve
