#pragma once

#include <span>
#include <string>
#include <vector>

#include "spec/manifest.h"
#include "table/commit/attempt.h"
#include "table/commit/summary.h"

namespace calve {

// Makes one snapshot on one attempt, starting from the manifests of the branch's head.
class SnapshotBuilder {
 public:
  // `id` is the same on every attempt of a commit: it is how a lost reply is recognised.
  SnapshotBuilder(Attempt& attempt, SnapshotId id, std::string branch = std::string(kMainBranch));

  // Lists the files in new manifests.
  void Add(std::span<const DataFile> files);

  // Takes live data or delete files out of the table. One that is not live is a kConflict error.
  void Remove(std::span<const DataFile> files);

  // Writes the manifest list and moves the branch. Streams' progress is carried over unless `summary` sets it.
  void Stage(Operation operation, Properties summary = {});

 private:
  std::string NextLocation(std::string_view prefix);
  void Number(Snapshot& snapshot);

  Attempt& attempt_;
  SnapshotId id_;
  std::string branch_;
  std::vector<ManifestFile> manifests_;  // Newest first.
  size_t created_ = 0;
  SummaryBuilder summary_;
};

}  // namespace calve
