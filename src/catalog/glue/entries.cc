#include "catalog/glue/entries.h"

#include <array>
#include <functional>
#include <set>
#include <utility>

#include "base/text.h"
#include "catalog/hive_columns.h"
#include "spec/codec/json.h"

namespace calve {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 2> kDatabaseFields = {
    {{"LocationUri", "location"}, {"Description", "comment"}}};

JsonMembers KeptMembers(const JsonView& json, std::initializer_list<std::string_view> keys) {
  JsonMembers members;
  for (const std::string_view key : keys) {
    if (const std::optional<JsonView> member = json.Find(key)) members.emplace(key, member->Text());
  }
  return members;
}

// Columns of older schemas stay listed, so that Lake Formation's grants on them hold for time travel.
void WriteGlueColumns(JsonWriter& out, const TableMetadata& table, const Properties& comments) {
  std::set<std::string> listed;
  const auto add = [&](const Schema& schema) {
    for (const Field& field : schema.fields) {
      if (!listed.insert(field.name).second) continue;
      out.BeginObject().Member("Name", field.name).Member("Type", HiveTypeOf(field.type, /*for_hive2=*/true));
      out.MemberIfAny("Comment", HiveComment(field.doc.empty() ? GetString(comments, field.name) : field.doc));
      WritePropertiesMember(out, "Parameters",
                            {{"iceberg.field.id", std::to_string(field.id)},
                             {"iceberg.field.optional", Format("{}", !field.required)},
                             {"iceberg.field.current", Format("{}", schema.id == table.current_schema_id)}});
      out.EndObject();
    }
  };
  out.Key("Columns").BeginArray();
  add(table.schema());
  for (const auto& schema : table.schemas) add(*schema);
  out.EndArray();
}

}  // namespace

bool GlueTable::is_iceberg() const { return ToLower(GetString(parameters, "table_type")) == "iceberg"; }

void GlueTable::PointAt(const std::string& location, const TableMetadata& table) {
  if (std::string previous = metadata_location(); !previous.empty())
    parameters["previous_metadata_location"] = std::move(previous);
  parameters["metadata_location"] = location;
  parameters["table_type"] = "ICEBERG";
  members["TableType"] = R"("EXTERNAL_TABLE")";

  std::set<std::string> folders;
  for (const char* key : {"write.data.path", "write.metadata.path"}) {
    if (table.properties.contains(key)) folders.insert(GetString(table.properties, key));
  }
  JsonWriter out;
  out.BeginObject().Member("Location", table.location);
  if (!folders.empty()) out.ArrayMember("AdditionalLocations", folders, std::mem_fn(&JsonWriter::String));
  WriteGlueColumns(out, table, column_comments);
  members["StorageDescriptor"] = out.EndObject().Finish();
}

GlueTable ReadGlueTableJson(const JsonView& json) {
  GlueTable table{
      .name = std::string(json.Get("Name").String()),
      .version_id = json.StringOrEmpty("VersionId"),
      .parameters = ReadPropertiesMember(json, "Parameters"),
      .members = KeptMembers(json, {"Description", "Owner", "Retention", "TableType", "StorageDescriptor"})};
  if (const std::optional<JsonView> descriptor = json.Find("StorageDescriptor")) {
    for (const JsonView& column : descriptor->ItemsOrEmpty("Columns")) {
      table.column_comments.emplace(column.StringOrEmpty("Name"), column.StringOrEmpty("Comment"));
    }
  }
  return table;
}

void WriteTableInputJson(JsonWriter& out, const GlueTable& table) {
  WritePropertiesMember(out.BeginObject().Member("Name", table.name), "Parameters", table.parameters);
  for (const auto& [key, json] : table.members) out.Key(key).Raw(json);
  out.EndObject();
}

GlueDatabase ReadGlueDatabaseJson(const JsonView& json) {
  GlueDatabase database{
      .name = std::string(json.Get("Name").String()),
      .properties = ReadPropertiesMember(json, "Parameters"),
      .members = KeptMembers(json, {"CreateTableDefaultPermissions", "TargetDatabase", "FederatedDatabase"})};
  for (const auto& [field, key] : kDatabaseFields) {
    if (std::string value = json.StringOrEmpty(field); !value.empty())
      database.properties[std::string(key)] = std::move(value);
  }
  return database;
}

void WriteDatabaseInputJson(JsonWriter& out, GlueDatabase database) {
  out.BeginObject().Member("Name", database.name);
  for (const auto& [field, key] : kDatabaseFields) {
    out.MemberIfAny(field, GetString(database.properties, key));
    database.properties.erase(std::string(key));
  }
  WritePropertiesMember(out, "Parameters", database.properties);
  for (const auto& [key, json] : database.members) out.Key(key).Raw(json);
  out.EndObject();
}

}  // namespace calve
