#include "spec/view/view_json.h"

#include "avro/compression.h"
#include "base/error.h"
#include "spec/codec/json.h"

namespace calve {
namespace {

constexpr int32_t kViewFormatVersion = 1;

ViewRepresentation ReadRepresentationJson(const JsonView& json) {
  if (ToLower(json.Get("type").String()) != "sql") return {.unknown_json = json.Text()};
  return {.sql = std::string(json.Get("sql").String()), .dialect = std::string(json.Get("dialect").String())};
}

void WriteRepresentationJson(JsonWriter& out, const ViewRepresentation& query) {
  if (!query.unknown_json.empty()) {
    out.Raw(query.unknown_json);
    return;
  }
  out.BeginObject().Member("type", "sql").Member("sql", query.sql).Member("dialect", query.dialect).EndObject();
}

ViewLogEntry ReadViewLogEntryJson(const JsonView& json) {
  return {.timestamp_ms = json.Get("timestamp-ms").Long(), .version_id = json.Get("version-id").Int()};
}

void WriteViewLogEntryJson(JsonWriter& out, const ViewLogEntry& entry) {
  out.BeginObject().Member("timestamp-ms", entry.timestamp_ms).Member("version-id", entry.version_id).EndObject();
}

ViewMetadata ReadViewJson(const JsonView& json) {
  if (const int32_t format = json.Get("format-version").Int(); format != kViewFormatVersion) {
    Fail(ErrorKind::kInvalid, "it has view format version {}; Calve knows only {}", format, kViewFormatVersion);
  }
  ViewMetadata view{.uuid = std::string(json.Get("view-uuid").String()),
                    .location = std::string(json.Get("location").String()),
                    .schemas = ReadArrayMember(json, "schemas", ReadSchemaJson),
                    .current_version_id = json.Get("current-version-id").Int(),
                    .versions = ReadArrayMember(json, "versions", ReadViewVersionJson),
                    .version_log = ReadArrayMember(json, "version-log", ReadViewLogEntryJson),
                    .properties = ReadPropertiesMember(json, "properties")};
  ValidateView(view);
  return view;
}

}  // namespace

ViewVersion ReadViewVersionJson(const JsonView& json) {
  return {.id = json.Get("version-id").Int(),
          .schema_id = json.Get("schema-id").Int(),
          .timestamp_ms = json.Get("timestamp-ms").Long(),
          .summary = ReadPropertiesMember(json, "summary"),
          .representations = ReadArrayMember(json, "representations", ReadRepresentationJson),
          .default_catalog = json.StringOrEmpty("default-catalog"),
          .default_namespace = ReadArrayMember(json, "default-namespace",
                                               [](const JsonView& part) { return std::string(part.String()); })};
}

void WriteViewVersionJson(JsonWriter& out, const ViewVersion& version) {
  out.BeginObject().Member("version-id", version.id).Member("timestamp-ms", version.timestamp_ms);
  out.Member("schema-id", version.schema_id);
  WritePropertiesMember(out, "summary", version.summary);
  out.MemberIfAny("default-catalog", version.default_catalog);
  out.ArrayMember("default-namespace", version.default_namespace, std::mem_fn(&JsonWriter::String));
  out.ArrayMember("representations", version.representations, WriteRepresentationJson).EndObject();
}

ViewMetadata ParseViewMetadata(std::string_view bytes, std::string_view location) try {
  const JsonDocument document(avro::IsGzip(bytes) ? std::string_view(avro::Gunzip(bytes)) : bytes);
  return ReadViewJson(document.root());
} catch (const Error& error) {
  throw error.At(Format("cannot read view metadata {}", location));
}

std::string SerializeViewMetadata(const ViewMetadata& view, bool gzip) {
  JsonWriter out;
  out.BeginObject().Member("view-uuid", view.uuid).Member("format-version", kViewFormatVersion);
  out.Member("location", view.location);
  if (!view.properties.empty()) WritePropertiesMember(out, "properties", view.properties);
  out.ArrayMember("schemas", view.schemas, WriteSchemaJson).Member("current-version-id", view.current_version_id);
  out.ArrayMember("versions", view.versions, WriteViewVersionJson);
  out.ArrayMember("version-log", view.version_log, WriteViewLogEntryJson).EndObject();
  return gzip ? avro::Gzip(out.Finish()) : out.Finish();
}

}  // namespace calve
