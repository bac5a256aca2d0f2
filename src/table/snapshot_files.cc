#include "table/snapshot_files.h"

#include "base/error.h"
#include "table/table_keys.h"

namespace calve {
namespace {

// Catches another engine's list that was cut between two blocks. A total alone proves nothing, as each is built on the
// last and a writer may have got one wrong; so the list must also lack files that this very snapshot added.
void RequireAddedFiles(const Snapshot& snapshot, const std::vector<ManifestFile>& manifests, ManifestContent content) {
  int64_t live = 0;
  for (const ManifestFile& manifest : manifests) {
    if (manifest.content != content) continue;
    if (!manifest.added_files || !manifest.existing_files) return;
    live += int64_t{*manifest.added_files} + *manifest.existing_files;
  }
  const std::string_view kind = content == ManifestContent::kData ? "data" : "delete";
  const auto claimed = [&](std::string_view which) {
    return ParseInteger(GetString(snapshot.summary, Format("{}-{}-files", which, kind))).value_or(0);
  };
  if (live >= claimed("total") || live >= claimed("added")) return;
  Fail(ErrorKind::kInvalid,
       "cannot read manifest list {}: it is cut short: it holds {} of the {} {} files of snapshot {}",
       snapshot.manifest_list, live, claimed("total"), kind, snapshot.id);
}

}  // namespace

std::vector<ManifestFile> LoadManifestList(Storage& storage, const TableMetadata& table, const Snapshot& snapshot) {
  std::vector<ManifestFile> manifests;
  if (!snapshot.manifest_list.empty()) {
    const FileRef list{.location = snapshot.manifest_list, .key_metadata = ManifestListKey(storage, table, snapshot)};
    manifests = ReadManifestList(storage.ReadFile(list), snapshot.manifest_list);
    RequireAddedFiles(snapshot, manifests, ManifestContent::kData);
    RequireAddedFiles(snapshot, manifests, ManifestContent::kDeletes);
    return manifests;
  }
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
