#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "spec/manifest.h"
#include "table/commit/attempt.h"
#include "table/delete_scope.h"

// Finding the files of a snapshot that a change concerns.
namespace calve {

// What tells files apart. Many deletion vectors share one Puffin file.
using FileIdentity = std::tuple<std::string, std::optional<int64_t>, std::optional<int64_t>>;

inline FileIdentity IdentityOf(const DataFile& file) { return {file.location, file.content_offset, file.content_size}; }

// Partitions, each with its spec.
class PartitionSet {
 public:
  void Add(const DataFile& file) { specs_[file.spec_id].try_emplace(PartitionKey(file.partition), file.partition); }
  bool Contains(const DataFile& file) const;

  // False only if the manifest has no file in any of them.
  bool MayHaveFilesIn(const ManifestFile& manifest, const TableMetadata& table) const;

 private:
  std::map<int32_t, std::map<std::string, Partition>> specs_;
};

// Decodes no metrics but those that SoleDataFileOf() needs.
ManifestReadOptions WithoutColumnMetrics();

// Visits the live entries, without column metrics, of those manifests of `snapshot` that are `wanted`. A null snapshot
// has none.
void ForEachLiveFile(const Attempt& attempt, const Snapshot* snapshot,
                     const std::function<bool(const ManifestFile&)>& wanted,
                     const std::function<void(ManifestEntry&)>& visit);

}  // namespace calve
