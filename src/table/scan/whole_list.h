#pragma once

#include <optional>
#include <vector>

#include "spec/manifest.h"
#include "table/table.h"

namespace calve {

// Nothing if the list, as one of version 1 may, does not say.
std::optional<int64_t> ListedLiveFiles(const ManifestFile& manifest);

// Fails with kInvalid if the manifest gave fewer live entries than its list records.
void RequireListedFiles(const ManifestFile& manifest, int64_t live);

// As LoadManifestList(), but also kInvalid if another engine's list was cut after the manifests that its snapshot
// added. Such a file still parses and nothing records its length, so this goes by the totals in the snapshot's summary.
std::vector<ManifestFile> LoadWholeManifestList(const Table& table, const Snapshot& snapshot);

}  // namespace calve
