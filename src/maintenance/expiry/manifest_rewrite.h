#pragma once

#include <optional>
#include <string>

#include "table/table.h"

namespace calve {

struct ManifestRewriteOptions {
  std::string branch = std::string(kMainBranch);
  std::optional<int32_t> spec_id;  // Absent: the manifests of every partition spec.
  bool all = false;                // Also those that are large enough already.
  bool dry_run = false;            // Changes nothing; the result is the plan, with `added` estimated.
};

struct ManifestRewriteResult {
  int64_t rewritten = 0;
  int64_t added = 0;
};

// Packs small manifests into ones of commit.manifest.target-size-bytes, in the order of their partitions, as one
// `replace` snapshot. Commits nothing if there is nothing to gain. Every commit merges manifests in tiers by itself, so
// this is for use on demand.
ManifestRewriteResult RewriteManifests(Table& table, const ManifestRewriteOptions& options = {});

}  // namespace calve
