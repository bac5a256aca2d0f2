#pragma once

#include <functional>
#include <vector>

#include "catalog/catalog.h"
#include "spec/manifest.h"

// Reads a snapshot's tree of metadata from storage.
namespace calve {

std::vector<ManifestFile> LoadManifestList(Storage& storage, const TableMetadata& table, const Snapshot& snapshot);

void LoadManifest(Storage& storage, const TableMetadata& table, const ManifestFile& manifest,
                  const std::function<void(ManifestEntry&)>& visit, const ManifestReadOptions& options = {});

}  // namespace calve
