#include "base/text.h"
#include "spec/codec/json.h"

namespace calve {
namespace {

void ReadSummaryJson(const JsonView& json, Snapshot& snapshot) {
  snapshot.summary = ReadPropertiesMember(json, "summary");
  if (snapshot.summary.empty()) return;
  const auto name = snapshot.summary.extract("operation");
  snapshot.operation = name.empty() ? Operation::kOverwrite : ParseOperation(name.mapped());
  if (!snapshot.operation) json.Get("summary").Reject(Format("{} is not an operation", Quote(name.mapped())));
}

void WriteSummaryJson(JsonWriter& out, const Snapshot& snapshot) {
  if (!snapshot.operation && snapshot.summary.empty()) return;
  out.Key("summary").BeginObject().Member("operation", ToString(snapshot.operation.value_or(Operation::kOverwrite)));
  for (const auto& [key, value] : snapshot.summary) {
    if (key != "operation") out.Member(key, value);
  }
  out.EndObject();
}

void WriteBlobJson(JsonWriter& out, const StatisticsBlob& blob) {
  out.BeginObject().Member("type", blob.type).Member("snapshot-id", blob.snapshot_id);
  WriteIdsMember(out.Member("sequence-number", blob.sequence_number), "fields", blob.fields);
  if (!blob.properties.empty()) WritePropertiesMember(out, "properties", blob.properties);
  out.EndObject();
}

}  // namespace

Snapshot ReadSnapshotJson(const JsonView& json) {
  Snapshot snapshot{.id = json.Get("snapshot-id").Id(),
                    .parent_id = json.Find("parent-snapshot-id").transform(&JsonView::Id),
                    .sequence_number = json.FindLong("sequence-number").value_or(0),
                    .timestamp_ms = json.Get("timestamp-ms").Long(),
                    .schema_id = json.FindInt("schema-id"),
                    .first_row_id = json.FindLong("first-row-id"),
                    .added_rows = json.FindLong("added-rows"),
                    .key_id = json.StringOrEmpty("key-id")};
  ReadSummaryJson(json, snapshot);
  if (json.Find("manifest-list") || !json.Find("manifests")) {
    snapshot.manifest_list = json.Get("manifest-list").String();
    if (snapshot.manifest_list.empty()) json.Get("manifest-list").Reject("expected a location");
  } else {
    snapshot.inline_manifests =
        ReadArrayMember(json, "manifests", [](const JsonView& location) { return std::string(location.String()); });
  }
  return snapshot;
}

void WriteSnapshotJson(JsonWriter& out, const Snapshot& snapshot, int format_version) {
  out.BeginObject().Member("snapshot-id", snapshot.id).MemberIfAny("parent-snapshot-id", snapshot.parent_id);
  if (format_version > 1) out.Member("sequence-number", snapshot.sequence_number);
  WriteSummaryJson(out.Member("timestamp-ms", snapshot.timestamp_ms), snapshot);
  if (snapshot.manifest_list.empty()) {
    out.ArrayMember("manifests", snapshot.inline_manifests,
                    [](JsonWriter& array, const std::string& location) { array.String(location); });
  }
  out.MemberIfAny("manifest-list", snapshot.manifest_list).MemberIfAny("schema-id", snapshot.schema_id);
  out.MemberIfAny("first-row-id", snapshot.first_row_id).MemberIfAny("added-rows", snapshot.added_rows);
  out.MemberIfAny("key-id", snapshot.key_id).EndObject();
}

SnapshotRef ReadRefJson(const JsonView& json) {
  const std::string type = ToLower(json.Get("type").String());
  if (type != "branch" && type != "tag") json.Get("type").Reject("expected branch or tag");
  return {.snapshot_id = json.Get("snapshot-id").Id(),
          .is_tag = type == "tag",
          .min_snapshots_to_keep = json.FindInt("min-snapshots-to-keep"),
          .max_snapshot_age_ms = json.FindLong("max-snapshot-age-ms"),
          .max_ref_age_ms = json.FindLong("max-ref-age-ms")};
}

void WriteRefJson(JsonWriter& out, const SnapshotRef& ref) {
  out.BeginObject().Member("snapshot-id", ref.snapshot_id).Member("type", ref.is_tag ? "tag" : "branch");
  out.MemberIfAny("min-snapshots-to-keep", ref.min_snapshots_to_keep);
  out.MemberIfAny("max-snapshot-age-ms", ref.max_snapshot_age_ms);
  out.MemberIfAny("max-ref-age-ms", ref.max_ref_age_ms).EndObject();
}

StatisticsBlob ReadStatisticsBlobJson(const JsonView& json) {
  return {.type = std::string(json.Get("type").String()),
          .snapshot_id = json.Get("snapshot-id").Id(),
          .sequence_number = json.Get("sequence-number").Long(),
          .fields = ReadIdsMember(json, "fields"),
          .properties = ReadPropertiesMember(json, "properties")};
}

StatisticsFile ReadStatisticsJson(const JsonView& json) {
  return {.snapshot_id = json.Get("snapshot-id").Id(),
          .location = std::string(json.Get("statistics-path").String()),
          .file_size = json.Get("file-size-in-bytes").Long(),
          .footer_size = json.Get("file-footer-size-in-bytes").Long(),
          .key_metadata = json.StringOrEmpty("key-metadata"),
          .blobs = ReadArrayMember(json, "blob-metadata", ReadStatisticsBlobJson)};
}

void WriteStatisticsJson(JsonWriter& out, const StatisticsFile& file) {
  out.BeginObject().Member("snapshot-id", file.snapshot_id).Member("statistics-path", file.location);
  out.Member("file-size-in-bytes", file.file_size).Member("file-footer-size-in-bytes", file.footer_size);
  out.MemberIfAny("key-metadata", file.key_metadata)
      .ArrayMember("blob-metadata", file.blobs, WriteBlobJson)
      .EndObject();
}

PartitionStatisticsFile ReadPartitionStatisticsJson(const JsonView& json) {
  return {.snapshot_id = json.Get("snapshot-id").Id(),
          .location = std::string(json.Get("statistics-path").String()),
          .file_size = json.Get("file-size-in-bytes").Long()};
}

void WritePartitionStatisticsJson(JsonWriter& out, const PartitionStatisticsFile& file) {
  out.BeginObject().Member("snapshot-id", file.snapshot_id).Member("statistics-path", file.location);
  out.Member("file-size-in-bytes", file.file_size).EndObject();
}

EncryptedKey ReadEncryptedKeyJson(const JsonView& json) {
  return {.key_id = std::string(json.Get("key-id").String()),
          .encrypted_key_metadata = std::string(json.Get("encrypted-key-metadata").String()),
          .encrypted_by_id = json.StringOrEmpty("encrypted-by-id"),
          .properties = ReadPropertiesMember(json, "properties")};
}

void WriteEncryptedKeyJson(JsonWriter& out, const EncryptedKey& key) {
  out.BeginObject().Member("key-id", key.key_id).Member("encrypted-key-metadata", key.encrypted_key_metadata);
  out.MemberIfAny("encrypted-by-id", key.encrypted_by_id);
  if (!key.properties.empty()) WritePropertiesMember(out, "properties", key.properties);
  out.EndObject();
}

}  // namespace calve
