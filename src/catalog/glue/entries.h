#pragma once

#include <map>
#include <string>

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "spec/table_metadata.h"

// Glue's records of tables and databases. An update replaces the whole record, so what is not ours is kept.
namespace calve {

using JsonMembers = std::map<std::string, std::string, std::less<>>;

struct GlueTable {
  std::string name;
  std::string version_id;
  Properties parameters;
  Properties column_comments;
  JsonMembers members;  // The rest of a TableInput, as JSON.

  bool is_iceberg() const;
  std::string metadata_location() const { return GetString(parameters, "metadata_location"); }

  // Also describes the columns and folders, for those who browse the catalog.
  void PointAt(const std::string& location, const TableMetadata& table);
};

GlueTable ReadGlueTableJson(const JsonView& json);
void WriteTableInputJson(JsonWriter& out, const GlueTable& table);

struct GlueDatabase {
  std::string name;
  Properties properties;  // Its parameters, with `location` and `comment`.
  JsonMembers members;
};

GlueDatabase ReadGlueDatabaseJson(const JsonView& json);
void WriteDatabaseInputJson(JsonWriter& out, GlueDatabase database);

}  // namespace calve
