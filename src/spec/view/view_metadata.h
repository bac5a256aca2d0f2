#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "spec/properties.h"
#include "spec/schema.h"

namespace calve {

// One way to state a view's query: SQL, or a kind that Calve does not know and keeps as it is.
struct ViewRepresentation {
  std::string sql;
  std::string dialect;
  std::string unknown_json;  // Empty for SQL.

  bool operator==(const ViewRepresentation&) const = default;
};

struct ViewVersion {
  int32_t id = 0;
  int32_t schema_id = 0;
  int64_t timestamp_ms = 0;
  Properties summary;
  std::vector<ViewRepresentation> representations;
  std::string default_catalog;  // Empty for the catalog that holds the view.
  std::vector<std::string> default_namespace;

  bool operator==(const ViewVersion&) const = default;
};

struct ViewLogEntry {
  int64_t timestamp_ms = 0;
  int32_t version_id = 0;
};

// The content of one view metadata file, in format version 1.
struct ViewMetadata {
  std::string uuid;
  std::string location;
  std::vector<Schema> schemas;
  int32_t current_version_id = 0;
  std::vector<ViewVersion> versions;
  std::vector<ViewLogEntry> version_log;
  Properties properties;

  // Each fails with kInvalid if the view has no such id.
  const ViewVersion& VersionById(int32_t id) const;
  const Schema& SchemaById(int32_t id) const;

  const ViewVersion& version() const { return VersionById(current_version_id); }
  const Schema& schema() const { return SchemaById(version().schema_id); }
};

// That ids are distinct and name what the view has, and no version has two queries in one dialect. Else kInvalid.
void ValidateView(const ViewMetadata& view);

// Makes `version` with `schema` current; a view with no version yet may be given. Both get their ids here: that of an
// equal one, or the next. Versions beyond "version.history.num-entries" (10) go, oldest first. Losing a dialect is a
// kInvalid error unless "replace.drop-dialect.allowed" is true.
ViewMetadata WithCurrentVersion(ViewMetadata view, ViewVersion version, Schema schema);

// Reads the bytes of a metadata file, plain or gzip. A fault is a kInvalid error that names `location` and the key.
ViewMetadata ParseViewMetadata(std::string_view bytes, std::string_view location);

std::string SerializeViewMetadata(const ViewMetadata& view, bool gzip = false);

}  // namespace calve
