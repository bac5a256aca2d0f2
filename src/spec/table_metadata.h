#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/partition.h"
#include "spec/snapshot.h"

namespace calve {

inline constexpr int kNewestFormatVersion = 3;

struct SnapshotLogEntry {
  int64_t timestamp_ms = 0;
  SnapshotId snapshot_id = 0;
};

struct MetadataLogEntry {
  int64_t timestamp_ms = 0;
  std::string location;
};

struct StatisticsBlob {
  std::string type;
  SnapshotId snapshot_id = 0;
  SequenceNumber sequence_number = 0;
  std::vector<FieldId> fields;
  Properties properties;
};

struct StatisticsFile {
  SnapshotId snapshot_id = 0;
  std::string location;
  int64_t file_size = 0;
  int64_t footer_size = 0;
  std::string key_metadata;  // Base64, as stored.
  std::vector<StatisticsBlob> blobs;
};

struct PartitionStatisticsFile {
  SnapshotId snapshot_id = 0;
  std::string location;
  int64_t file_size = 0;
};

struct EncryptedKey {
  std::string key_id;
  std::string encrypted_key_metadata;  // Base64, as stored.
  std::string encrypted_by_id;
  Properties properties;
};

// One version of a table. A default-constructed one stands for a table that does not exist yet.
struct TableMetadata {
  int format_version = 1;
  std::string uuid;
  std::string location;
  SequenceNumber last_sequence_number = 0;
  int64_t last_updated_ms = 0;
  FieldId last_column_id = 0;
  std::vector<std::shared_ptr<const Schema>> schemas;
  int32_t current_schema_id = -1;
  std::vector<PartitionSpec> specs;
  int32_t default_spec_id = -1;
  FieldId last_partition_id = kFirstPartitionFieldId - 1;
  std::vector<SortOrder> sort_orders;
  int32_t default_sort_order_id = -1;
  Properties properties;
  std::vector<std::shared_ptr<const Snapshot>> snapshots;  // Shared, so that a copy of the metadata is cheap.
  std::map<std::string, SnapshotRef, std::less<>> refs;    // The current snapshot is that of "main".
  std::vector<SnapshotLogEntry> snapshot_log;
  std::vector<MetadataLogEntry> metadata_log;
  std::vector<StatisticsFile> statistics;
  std::vector<PartitionStatisticsFile> partition_statistics;
  std::vector<EncryptedKey> encryption_keys;
  int64_t next_row_id = 0;

  // Each fails with kInvalid if the table has no such id.
  const Schema& SchemaById(int32_t id) const;
  const PartitionSpec& SpecById(int32_t id) const;
  const SortOrder& SortOrderById(int32_t id) const;

  const Schema& schema() const { return SchemaById(current_schema_id); }
  const PartitionSpec& spec() const { return SpecById(default_spec_id); }
  const SortOrder& sort_order() const { return SortOrderById(default_sort_order_id); }

  // Each is null if there is none.
  const Snapshot* FindSnapshot(SnapshotId id) const;
  const Snapshot* Head(std::string_view ref = kMainBranch) const;
  const Snapshot* ParentOf(const Snapshot& snapshot) const;

  // The field as the current schema has it, or else the newest schema that does. Null if none ever did.
  const Field* FindFieldInAnySchema(FieldId id) const;

  // As PartitionType(), with the types of dropped source columns taken from older schemas.
  std::vector<Field> PartitionTypeOf(const PartitionSpec& spec) const;
};

// Reads the bytes of a metadata file, plain or gzip. A fault is a kInvalid error that names `location` and the key.
TableMetadata ParseTableMetadata(std::string_view bytes, std::string_view location);

std::string SerializeTableMetadata(const TableMetadata& metadata, bool gzip = false);

// The spec's JSON forms.
std::string SchemaToJson(const Schema& schema);
Schema SchemaFromJson(std::string_view json);

}  // namespace calve
