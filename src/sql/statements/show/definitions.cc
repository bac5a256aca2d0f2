#include "sql/statements/show/definitions.h"

#include <algorithm>

#include "base/error.h"
#include "spec/ddl_tokens.h"
#include "spec/value_codec.h"
#include "sql/statements/define_table.h"
#include "sql/text/spark_text.h"
#include "sql/text/syntax.h"
#include "storage/location.h"

namespace calve {
namespace {

std::string ColumnPathToSql(const Schema& schema, FieldId id) {
  std::vector<std::string> path;
  for (const Field* step : schema.PathTo(id)) path.push_back(SqlName(step->name));
  return Join(path, ".");
}

std::string FullNameToSql(const FullName& name) {
  std::vector<std::string> parts = {Backticked(name.catalog)};
  for (const std::string& part : name.table.space) parts.push_back(Backticked(part));
  return Join(parts, ".") + '.' + Backticked(name.table.name);
}

std::string CommentToSql(const std::string& text) { return text.empty() ? "" : " COMMENT " + SqlString(text); }

std::string NullableTypeToSql(const Field& field) {
  return TypeToSql(field.type) + (field.required ? " NOT NULL" : "");
}

std::vector<std::string> FieldsToSql(const std::vector<Field>& fields, bool with_defaults) {
  std::vector<std::string> texts;
  for (const Field& field : fields) {
    std::string text = Format("{} {}", Backticked(field.name), NullableTypeToSql(field));
    if (with_defaults && !IsNull(field.write_default))
      text += " DEFAULT " + LiteralToSql(field.type, field.write_default);
    texts.push_back(text + CommentToSql(field.doc));
  }
  return texts;
}

std::string OptionsToSql(const Properties& properties) {
  std::vector<std::string> options;
  for (const auto& [key, value] : ShownProperties(properties)) {
    if (key == "comment" || key == kQueryColumnsProperty || IsPropertyOfContents(key)) continue;
    options.push_back(Format("{} = {}", SqlString(key), SqlString(value)));
  }
  return options.empty() ? "" : Format(" WITH ({})", Join(options, ", "));
}

// A place that the catalog chose is left out, so that the statement can make a second table.
bool LiesOutsideWarehouse(const CatalogConfig& catalog, const std::string& location) {
  const std::string warehouse = GetString(catalog.properties, "warehouse");
  const std::string type = GetString(catalog.properties, "type");
  if (warehouse.empty() || type == "rest" || type == "nessie") return false;
  return !LocationToRecord(location).starts_with(LocationToRecord(warehouse));
}

}  // namespace

std::string TypeToSql(const Type& type) {
  switch (type.id) {
    case TypeId::kLong:
      return "BIGINT";
    case TypeId::kTimestamp:
      return "TIMESTAMP(6)";
    case TypeId::kTimestampTz:
      return "TIMESTAMP_LTZ(6)";
    case TypeId::kTimestampNs:
      return "TIMESTAMP(9)";
    case TypeId::kTimestampTzNs:
      return "TIMESTAMP_LTZ(9)";
    case TypeId::kFixed:
      return Format("BINARY({})", type.length);
    case TypeId::kBinary:
      return "BYTES";
    case TypeId::kStruct:
      return Format("ROW<{}>", Join(FieldsToSql(type.fields, /*with_defaults=*/false), ", "));
    case TypeId::kList:
      return Format("ARRAY<{}>", NullableTypeToSql(type.fields[0]));
    case TypeId::kMap:
      return Format("MAP<{}, {}>", TypeToSql(type.fields[0].type), NullableTypeToSql(type.fields[1]));
    default:
      return ToUpper(ToString(type));
  }
}

std::string LiteralToSql(const Type& type, const Value& value) {
  if (type.is_nested()) return "NULL";
  std::string text = ToText(type, value);
  if (type.id == TypeId::kBinary || type.id == TypeId::kFixed) return Format("X'{}'", text);
  if (type.id == TypeId::kBoolean) return ToUpper(text);
  const bool is_number = type.id <= TypeId::kDecimal && text != "NaN" && !text.ends_with("Infinity");
  return is_number ? text : SqlString(text);
}

std::string SortOrderToSql(const TableMetadata& table) {
  std::vector<std::string> terms;
  for (const SortField& field : table.sort_order().fields) {
    terms.push_back(Format("{} {} NULLS {}",
                           DescribePartitionTerm(field.transform, ColumnPathToSql(table.schema(), field.source_id)),
                           field.ascending ? "ASC" : "DESC", field.nulls_first ? "FIRST" : "LAST"));
  }
  return Join(terms, ", ");
}

Properties ShownProperties(const Properties& properties) {
  Properties shown = Redacted(properties);
  for (auto& [key, value] : shown) {
    if (key.starts_with("write.") && key.contains(".column.")) value = properties.at(key);
  }
  return shown;
}

std::string CreateTableSql(const Scope& scope, const FullName& name, const TableMetadata& table) {
  const Schema& schema = table.schema();
  std::vector<std::string> elements = FieldsToSql(schema.fields, /*with_defaults=*/true);
  std::vector<std::string> key;
  key.reserve(schema.identifier_field_ids.size());
  for (const FieldId id : schema.identifier_field_ids) key.push_back(ColumnPathToSql(schema, id));
  if (!key.empty()) elements.push_back(Format("PRIMARY KEY ({}) NOT ENFORCED", Join(key, ", ")));
  std::string sql = Format("CREATE TABLE {} ({}){}", FullNameToSql(name), Join(elements, ", "),
                           CommentToSql(GetString(table.properties, "comment")));
  if (!table.spec().is_unpartitioned())
    sql += Format(" PARTITIONED BY ({})", DescribePartitioning(table.spec(), schema));
  if (!table.sort_order().fields.empty()) sql += Format(" WRITE ORDERED BY ({})", SortOrderToSql(table));
  if (LiesOutsideWarehouse(scope.CatalogNamed(name.catalog).config, table.location)) {
    sql += " LOCATION " + SqlString(table.location);
  }
  Properties properties = table.properties;
  properties["format-version"] = std::to_string(table.format_version);
  return sql + OptionsToSql(properties);
}

std::string CreateViewSql(const FullName& name, const ViewMetadata& view) {
  std::vector<std::string> columns;
  for (const Field& field : view.schema().fields) columns.push_back(Backticked(field.name) + CommentToSql(field.doc));
  return Format("CREATE VIEW {} ({}){}{} AS {}", FullNameToSql(name), Join(columns, ", "),
                CommentToSql(GetString(view.properties, "comment")), OptionsToSql(view.properties),
                QueryOfView(view).sql);
}

ViewRepresentation QueryOfView(const ViewMetadata& view) {
  const std::vector<ViewRepresentation>& all = view.version().representations;
  auto found = std::ranges::find(all, "calve", &ViewRepresentation::dialect);
  if (found == all.end()) found = std::ranges::find(all, "", &ViewRepresentation::unknown_json);
  if (found == all.end()) Fail(ErrorKind::kInvalid, "the view has no query in SQL");
  return *found;
}

}  // namespace calve
