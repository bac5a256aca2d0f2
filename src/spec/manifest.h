#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "spec/data_file.h"
#include "spec/table_metadata.h"

// Manifests and manifest lists, to and from bytes. Faults in them are kInvalid errors that name the file.
namespace calve {

enum class EntryStatus : uint8_t { kExisting = 0, kAdded = 1, kDeleted = 2 };
enum class ManifestContent : uint8_t { kData = 0, kDeletes = 1 };

// A new entry leaves the three numbers absent, to inherit them from the commit. One that was read has all that exist.
struct ManifestEntry {
  EntryStatus status = EntryStatus::kAdded;
  std::optional<SnapshotId> snapshot_id;
  std::optional<SequenceNumber> sequence_number;
  std::optional<SequenceNumber> file_sequence_number;
  DataFile file;

  bool is_live() const { return status != EntryStatus::kDeleted; }
};

struct PartitionSummary {
  bool contains_null = false;
  std::optional<bool> contains_nan;
  std::optional<std::string> lower;  // Absent if every value is null or NaN.
  std::optional<std::string> upper;
};

// The sequence number of a manifest that has not been committed.
inline constexpr SequenceNumber kUnassignedSequenceNumber = -1;

// An entry of a manifest list. Only v1 lists may lack the counts.
struct ManifestFile {
  std::string location;
  int64_t length = 0;
  int32_t spec_id = 0;
  ManifestContent content = ManifestContent::kData;
  SequenceNumber sequence_number = kUnassignedSequenceNumber;
  SequenceNumber min_sequence_number = kUnassignedSequenceNumber;
  SnapshotId added_snapshot_id = 0;
  std::optional<int32_t> added_files;
  std::optional<int32_t> existing_files;
  std::optional<int32_t> deleted_files;
  std::optional<int64_t> added_rows;
  std::optional<int64_t> existing_rows;
  std::optional<int64_t> deleted_rows;
  std::optional<std::vector<PartitionSummary>> partitions;
  std::string key_metadata;
  std::optional<int64_t> first_row_id;
};

// Builds one manifest in memory, for the table's format version and manifest codec.
class ManifestWriter {
 public:
  ManifestWriter(const TableMetadata& table, int32_t spec_id, ManifestContent content, SnapshotId snapshot_id);
  ~ManifestWriter();

  // A deleted entry takes this writer's snapshot id. kInvalid, after which the writer is of no use, for an entry that
  // breaks the spec.
  void Add(const ManifestEntry& entry);

  // About how large the manifest would be now.
  int64_t size() const;

  struct Result {
    std::string bytes;
    ManifestFile file;
  };
  Result Finish(std::string location);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct ManifestReadOptions {
  // Decode the metrics of these columns alone. Absent: of all.
  std::optional<std::vector<FieldId>> metric_fields;
};

// Visits the entries in order, with inherited numbers and first row ids filled in, and partition values widened to the
// table's types. The visitor may move from the entry.
void ReadManifest(std::string_view bytes, const ManifestFile& manifest, const TableMetadata& table,
                  const std::function<void(ManifestEntry&)>& visit, const ManifestReadOptions& options = {});

// The list entry for a manifest that an early v1 snapshot names directly, taken from its header.
ManifestFile DescribeInlineManifest(std::string_view bytes, std::string location, SnapshotId snapshot_id);

// Writes the manifests as they are: their sequence numbers and first row ids must have been assigned.
std::string WriteManifestList(int format_version, const Snapshot& snapshot, std::span<const ManifestFile> manifests);

std::vector<ManifestFile> ReadManifestList(std::string_view bytes, std::string_view location);

}  // namespace calve
