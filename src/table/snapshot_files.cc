#include "table/snapshot_files.h"

namespace calve {

std::vector<ManifestFile> LoadManifestList(Storage& storage, const Snapshot& snapshot) {
  if (!snapshot.manifest_list.empty()) {
    return ReadManifestList(storage.ReadFile({.location = snapshot.manifest_list}), snapshot.manifest_list);
  }
  std::vector<ManifestFile> manifests;
  manifests.reserve(snapshot.inline_manifests.size());
  for (const std::string& location : snapshot.inline_manifests) {
    manifests.push_back(DescribeInlineManifest(storage.ReadFile({.location = location}), location, snapshot.id));
  }
  return manifests;
}

void LoadManifest(Storage& storage, const TableMetadata& table, const ManifestFile& manifest,
                  const std::function<void(ManifestEntry&)>& visit, const ManifestReadOptions& options) {
  // The length is checked because an Avro file cut between two blocks still parses.
  const FileRef file{.location = manifest.location, .length = manifest.length, .key_metadata = manifest.key_metadata};
  ReadManifest(storage.ReadFile(file), manifest, table, visit, options);
}

}  // namespace calve
