#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "spec/expression.h"
#include "spec/manifest.h"

namespace calve {

// Bytes that are equal for files of the same spec and partition.
std::string PartitionScope(const DataFile& file);

// Finds the delete files that apply to a data file. Any number of threads may ask at once.
class DeleteIndex {
 public:
  using Delete = std::shared_ptr<const ManifestEntry>;

  // `deletes` are the live delete files of one snapshot.
  DeleteIndex(const TableMetadata& table, std::vector<Delete> deletes);

  // A data file's metrics for these columns let For() rule out equality deletes.
  const std::vector<FieldId>& key_fields() const { return key_fields_; }

  // A deletion vector comes in place of all position delete files. Deletes that contradict the spec are kInvalid.
  std::vector<Delete> For(const ManifestEntry& data) const;

 private:
  struct KeyRange {
    const Field* field = nullptr;
    ColumnRange range;
  };
  struct Indexed {
    Delete entry;
    SequenceNumber last_affected = 0;  // The highest data sequence number that it applies to.
    std::vector<KeyRange> keys;
  };
  using Group = std::vector<Indexed>;  // Newest first.

  static bool MayShareKeys(const Indexed& deletes, const DataFile& data);
  bool AddOwnDeletes(const ManifestEntry& data, std::vector<Delete>& found) const;

  std::unordered_map<std::string, Group> by_path_;
  std::unordered_map<std::string, Group> by_partition_;
  Group global_;
  std::vector<FieldId> key_fields_;
};

}  // namespace calve
