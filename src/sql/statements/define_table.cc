#include "sql/statements/define_table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sql/statements/objects.h"
#include "sql/text/place.h"
#include "table/change/file_changes.h"
#include "table/change/replace_table.h"
#include "table/change/table_outline.h"
#include "table/commit/carried_progress.h"

namespace calve {
namespace {

void CopyOutline(Scope& scope, const CreateTableStatement& statement, const LikeClause& like, TableOutline& outline) {
  const FullName name = scope.Resolve(like.name);
  const std::optional<Table> source = scope.transaction.Find(scope, name);
  if (!source) {
    throw Error(ErrorKind::kNotFound,
                DescribeFault(statement.source, like.offset, Format("there is no table {}", ToString(name.table))));
  }
  const TableMetadata& table = source->metadata();
  const Schema& schema = table.schema();
  outline.schema.fields = schema.fields;
  outline.properties["format-version"] = std::to_string(table.format_version);
  if (like.constraints) outline.key.append_range(schema.IdentifierNames());
  if (like.partitions) {
    outline.partitioning = PartitionTermsOf(table);
    outline.sort_order = SortTermsOf(table);
  }
  for (const auto& [key, value] : table.properties) {
    const bool is_place = key.starts_with("write.") && key.ends_with(".path");
    if (like.options && !is_place && !IsPropertyOfContents(key)) outline.properties[key] = value;
  }
}

void AddDeclaredColumns(const CreateTableStatement& statement, std::vector<Field>& fields) {
  if (statement.watermark) {
    statement.source.FailAt(statement.watermark->offset, "an Iceberg table has no WATERMARK: that is for connectors");
  }
  for (const ColumnDefinition& column : statement.columns) {
    if (column.expression || column.metadata_key) {
      statement.source.FailAt(column.offset, "an Iceberg table has no computed or METADATA columns: use a view");
    }
    fields.push_back(column.field);
  }
}

void AddProperties(const Properties& catalog, const CreateTableStatement& statement, Properties& properties) {
  for (const auto& [key, value] : statement.options.values) properties[key] = value;
  if (!statement.comment.empty()) properties["comment"] = statement.comment;
  ApplyCatalogDefaults(catalog, properties);
  properties.erase("location");
  for (const auto& [key, offset] : statement.options.offsets) {
    if (key.starts_with(kProgressKey)) statement.source.FailAt(offset, "this property records streams' positions");
  }
}

}  // namespace

bool IsPropertyOfContents(std::string_view key) {
  static constexpr auto kSettings =
      std::to_array<std::string_view>({"calve.compaction.", "calve.history.", "calve.orphans.", "calve.statistics.",
                                       "calve.upkeep.cpu-percent", "calve.upkeep.enabled"});
  if (!key.starts_with("calve.")) return key == "schema.name-mapping.default";
  return std::ranges::none_of(kSettings, [&](std::string_view start) { return key.starts_with(start); });
}

void CheckTableOptions(const Statement& statement, const OptionList& options) {
  RefuseStoredSecrets(statement, options);
  for (const auto& [key, way] : {std::pair{"current-snapshot-id", "CALL system.set_current_snapshot"},
                                 {"cherry-pick-snapshot-id", "CALL system.cherrypick_snapshot"},
                                 {"sort-order", "WRITE ORDERED BY"},
                                 {"identifier-fields", "PRIMARY KEY"}}) {
    const auto found = options.offsets.find(key);
    if (found != options.offsets.end()) statement.FailAt(found->second, Format("this is no property. Use {}", way));
  }
}

FullName NameOfNewTable(const Scope& scope, const CreateTableStatement& statement) {
  FullName name = scope.Resolve(statement.name);
  if (FindView(scope, name)) {
    throw Error(ErrorKind::kAlreadyExists,
                DescribeFault(statement.source, statement.name_offset, Format("{} is a view", ToString(name.table))));
  }
  return name;
}

Change DefineTable(Scope& scope, const CreateTableStatement& statement, std::vector<Field> query_columns) {
  const FullName name = scope.Resolve(statement.name);
  CheckTableOptions(statement.source, statement.options);
  TableOutline outline;
  if (statement.query && !statement.columns.empty()) {
    if (statement.columns.size() != query_columns.size()) {
      statement.query->FailAt(0, Format("the query gives {}, but the table has {}",
                                        Plural(std::ssize(query_columns), "column"), statement.columns.size()));
    }
  } else if (!query_columns.empty()) {
    outline.schema.fields = std::move(query_columns);
  } else if (statement.like) {
    CopyOutline(scope, statement, *statement.like, outline);
  }
  AddDeclaredColumns(statement, outline.schema.fields);
  if (!statement.primary_key.empty()) outline.key = statement.primary_key;
  if (!statement.partitioning.empty()) outline.partitioning = statement.partitioning;
  if (!statement.sort_order.empty()) outline.sort_order = statement.sort_order;
  AddProperties(scope.CatalogNamed(name.catalog).config.properties, statement, outline.properties);

  TableDefinition definition = BindOutline(std::move(outline));
  Change define = statement.or_replace ? ReplaceTable(std::move(definition)) : CreateTable(std::move(definition));
  const std::string location = GetString(statement.options.values, "location", statement.location);
  if (location.empty()) return define;
  return Transaction({std::move(define), MoveNewTable(scope.CatalogNamed(name.catalog).config.properties, location)});
}

}  // namespace calve
