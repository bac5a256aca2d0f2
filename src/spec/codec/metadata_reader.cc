#include <algorithm>

#include "avro/compression.h"
#include "base/error.h"
#include "spec/codec/json.h"
#include "spec/validate.h"

namespace calve {
namespace {

// Version 1 may have only the older, single form of the schema and the spec, and no sort order.
void ReadLayoutJson(const JsonView& json, TableMetadata& table) {
  const bool v1 = table.format_version == 1;
  const bool single_schema = v1 && !json.Find("schemas");
  for (const JsonView& item : single_schema ? std::vector{json.Get("schema")} : json.Get("schemas").Items()) {
    table.schemas.push_back(std::make_shared<const Schema>(ReadSchemaJson(item)));
  }
  table.current_schema_id = single_schema ? table.schemas.front()->id : json.Get("current-schema-id").Int();

  if (v1 && !json.Find("partition-specs")) {
    table.specs = {{.id = 0, .fields = ReadPartitionFieldsJson(json.Get("partition-spec"))}};
    table.default_spec_id = 0;
  } else {
    table.specs = ReadArrayMember(json, "partition-specs", ReadSpecJson);
    table.default_spec_id = json.Get("default-spec-id").Int();
  }

  table.sort_orders = ReadArrayMember(json, "sort-orders", ReadSortOrderJson);
  table.default_sort_order_id = table.sort_orders.empty() ? 0 : json.Get("default-sort-order-id").Int();
  if (table.default_sort_order_id == 0 && !std::ranges::contains(table.sort_orders, 0, &SortOrder::id)) {
    table.sort_orders.emplace_back();
  }
}

// Never below an id in use, whatever the file says: an id given twice would mix up the values of two columns.
void ReadLastIdsJson(const JsonView& json, TableMetadata& table) {
  table.last_column_id = json.Get("last-column-id").Int();
  for (const auto& schema : table.schemas)
    table.last_column_id = std::max(table.last_column_id, schema->HighestFieldId());
  table.last_partition_id = json.FindInt("last-partition-id").value_or(kFirstPartitionFieldId - 1);
  for (const PartitionSpec& spec : table.specs) {
    for (const PartitionField& field : spec.fields) {
      table.last_partition_id = std::max(table.last_partition_id, field.field_id);
    }
  }
}

// The bound leaves callers room to count on without overflow.
int64_t ReadCounterJson(const JsonView& json) {
  const int64_t value = json.Long();
  if (value < 0 || value > int64_t{1} << 62) json.Reject(Format("{} is out of range", value));
  return value;
}

void ReadRefsJson(const JsonView& json, TableMetadata& table) {
  if (const std::optional<JsonView> refs = json.Find("refs")) {
    for (const auto& [name, ref] : refs->Members()) table.refs.emplace(name, ReadRefJson(ref));
  }
  const SnapshotId current = json.Find("current-snapshot-id").transform(&JsonView::Id).value_or(-1);
  const auto main = table.refs.find(kMainBranch);
  if (main == table.refs.end()) {
    if (current != -1) table.refs.emplace(kMainBranch, SnapshotRef{.snapshot_id = current});
  } else if (main->second.snapshot_id != current) {
    json.Reject(Format("current-snapshot-id is {}, but main is at {}", current, main->second.snapshot_id));
  }
}

void ReadHistoryJson(const JsonView& json, TableMetadata& table) {
  table.snapshots = ReadArrayMember(
      json, "snapshots", [](const JsonView& item) { return std::make_shared<const Snapshot>(ReadSnapshotJson(item)); });
  table.snapshot_log = ReadArrayMember(json, "snapshot-log", [](const JsonView& item) {
    return SnapshotLogEntry{.timestamp_ms = item.Get("timestamp-ms").Long(),
                            .snapshot_id = item.Get("snapshot-id").Id()};
  });
  table.metadata_log = ReadArrayMember(json, "metadata-log", [](const JsonView& item) {
    return MetadataLogEntry{.timestamp_ms = item.Get("timestamp-ms").Long(),
                            .location = std::string(item.Get("metadata-file").String())};
  });
  ReadRefsJson(json, table);
}

TableMetadata ReadMetadataJson(const JsonView& json) {
  TableMetadata table{.format_version = json.Get("format-version").Int()};
  ValidateFormatVersion(table.format_version);
  table.uuid = table.format_version == 1 ? json.StringOrEmpty("table-uuid") : json.Get("table-uuid").String();
  table.location = json.Get("location").String();
  table.last_updated_ms = json.Get("last-updated-ms").Long();
  if (table.format_version >= 2) table.last_sequence_number = ReadCounterJson(json.Get("last-sequence-number"));
  if (table.format_version >= 3) table.next_row_id = ReadCounterJson(json.Get("next-row-id"));
  table.properties = ReadPropertiesMember(json, "properties");
  ReadLayoutJson(json, table);
  ReadLastIdsJson(json, table);
  ReadHistoryJson(json, table);
  table.statistics = ReadArrayMember(json, "statistics", ReadStatisticsJson);
  table.partition_statistics = ReadArrayMember(json, "partition-statistics", ReadPartitionStatisticsJson);
  table.encryption_keys = ReadArrayMember(json, "encryption-keys", ReadEncryptedKeyJson);
  ValidateReferences(table);
  ValidateHistory(table);
  return table;
}

}  // namespace

TableMetadata ParseTableMetadata(std::string_view bytes, std::string_view location) {
  try {
    const JsonDocument document(avro::IsGzip(bytes) ? std::string_view(avro::Gunzip(bytes)) : bytes);
    return ReadMetadataJson(document.root());
  } catch (const Error& error) {
    throw error.At(Format("cannot read table metadata {}", location));
  }
}

}  // namespace calve
