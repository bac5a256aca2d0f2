#pragma once

#include <span>
#include <vector>

#include "spec/manifest.h"

// Which manifests are worth putting together.
namespace calve {

int64_t ManifestTargetSize(const TableMetadata& table);

// False for a manifest that Calve could not write again as it is.
bool CanRewrite(const ManifestFile& manifest, const TableMetadata& table);

// The sets that a commit merges, each into one manifest. A tier holds the small manifests of one spec and content whose
// counts of files have one order of magnitude, to the base commit.manifest.min-count-to-merge, and is merged when it
// has that many. So an entry is rewritten, and a list grows, by the logarithm of the table's files.
std::vector<std::vector<const ManifestFile*>> FullTiers(std::span<const ManifestFile* const> manifests,
                                                        const TableMetadata& table);

}  // namespace calve
