#include <functional>

#include "avro/compression.h"
#include "spec/codec/json.h"
#include "spec/metadata_serializer.h"

namespace calve {
namespace {

constexpr size_t kUsualSnapshotJsonBytes = 1536;

using SnapshotWriter = std::function<void(JsonWriter&, const std::shared_ptr<const Snapshot>&)>;

void WriteLayoutJson(JsonWriter& out, const TableMetadata& table) {
  if (table.format_version == 1) {
    WriteSchemaJson(out.Key("schema"), table.schema());
    WritePartitionFieldsJson(out.Key("partition-spec"), table.spec().fields);
  }
  out.Member("last-column-id", table.last_column_id).Member("current-schema-id", table.current_schema_id);
  out.ArrayMember("schemas", table.schemas,
                  [](JsonWriter& array, const auto& schema) { WriteSchemaJson(array, *schema); });
  out.Member("last-partition-id", table.last_partition_id).Member("default-spec-id", table.default_spec_id);
  out.ArrayMember("partition-specs", table.specs, WriteSpecJson);
  out.Member("default-sort-order-id", table.default_sort_order_id);
  out.ArrayMember("sort-orders", table.sort_orders, WriteSortOrderJson);
}

void WriteRefsJson(JsonWriter& out, const TableMetadata& table) {
  if (const auto main = table.refs.find(kMainBranch); main != table.refs.end()) {
    out.Member("current-snapshot-id", main->second.snapshot_id);
  } else if (table.format_version < 3) {
    out.Member("current-snapshot-id", -1);  // Older Java releases demand the key.
  }
  out.Key("refs").BeginObject();
  for (const auto& [name, ref] : table.refs) WriteRefJson(out.Key(name), ref);
  out.EndObject();
}

void WriteHistoryJson(JsonWriter& out, const TableMetadata& table, const SnapshotWriter& write_snapshot) {
  out.ArrayMember("snapshots", table.snapshots, write_snapshot);
  out.ArrayMember("snapshot-log", table.snapshot_log, [](JsonWriter& array, const SnapshotLogEntry& entry) {
    array.BeginObject().Member("timestamp-ms", entry.timestamp_ms).Member("snapshot-id", entry.snapshot_id).EndObject();
  });
  out.ArrayMember("metadata-log", table.metadata_log, [](JsonWriter& array, const MetadataLogEntry& entry) {
    array.BeginObject().Member("timestamp-ms", entry.timestamp_ms).Member("metadata-file", entry.location).EndObject();
  });
}

std::string MetadataText(const TableMetadata& metadata, bool gzip, const SnapshotWriter& write_snapshot) {
  JsonWriter out;
  out.Reserve((metadata.snapshots.size() + 4) * kUsualSnapshotJsonBytes);
  out.BeginObject().Member("format-version", metadata.format_version).MemberIfAny("table-uuid", metadata.uuid);
  out.Member("location", metadata.location).Member("last-updated-ms", metadata.last_updated_ms);
  if (metadata.format_version >= 2) out.Member("last-sequence-number", metadata.last_sequence_number);
  if (metadata.format_version >= 3) out.Member("next-row-id", metadata.next_row_id);
  WriteLayoutJson(out, metadata);
  WritePropertiesMember(out, "properties", metadata.properties);
  WriteRefsJson(out, metadata);
  WriteHistoryJson(out, metadata, write_snapshot);
  out.ArrayMember("statistics", metadata.statistics, WriteStatisticsJson);
  out.ArrayMember("partition-statistics", metadata.partition_statistics, WritePartitionStatisticsJson);
  if (!metadata.encryption_keys.empty()) {
    out.ArrayMember("encryption-keys", metadata.encryption_keys, WriteEncryptedKeyJson);
  }
  out.EndObject();
  return gzip ? avro::Gzip(out.Finish()) : out.Finish();
}

}  // namespace

std::string SerializeTableMetadata(const TableMetadata& metadata, bool gzip) {
  return MetadataText(metadata, gzip, [&](JsonWriter& out, const std::shared_ptr<const Snapshot>& snapshot) {
    WriteSnapshotJson(out, *snapshot, metadata.format_version);
  });
}

std::string MetadataSerializer::Serialize(const TableMetadata& metadata, bool gzip) {
  const std::scoped_lock lock(mutex_);
  if (known_.size() > tidy_at_) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.snapshot.expired(); });
    tidy_at_ = known_.size() + (known_.size() / 4);
  }
  return MetadataText(metadata, gzip, [&](JsonWriter& out, const std::shared_ptr<const Snapshot>& snapshot) {
    out.Raw(TextOf(snapshot, metadata.format_version));
  });
}

// An address stands for one snapshot only as long as that lives.
const std::string& MetadataSerializer::TextOf(const std::shared_ptr<const Snapshot>& snapshot, int format_version) {
  Known& known = known_[snapshot.get()];
  if (known.snapshot.expired() || known.format_version != format_version) {
    JsonWriter out;
    WriteSnapshotJson(out, *snapshot, format_version);
    known = {.snapshot = snapshot, .format_version = format_version, .text = out.Finish()};
    known.text.shrink_to_fit();
  }
  return known.text;
}

}  // namespace calve
