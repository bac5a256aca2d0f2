#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "table/scan/plan.h"
#include "table/scan/shared_cache.h"

namespace calve {

// A data file as two snapshots have it. One that was added has no `before`, and one that was removed no `after`.
struct ChangedFile {
  std::optional<FileTask> before;
  std::optional<FileTask> after;
};

// Compares snapshots by their manifests. It opens only those that differ, and those whose files the deletes that differ
// may touch, and remembers them for the next call. For one table, and one thread at a time.
class FileDiffer {
 public:
  FileDiffer();

  // The files whose live rows may differ, oldest first, in an order that depends on the two snapshots alone. A null
  // `from` is the empty table.
  std::vector<ChangedFile> Diff(const Table& table, const Snapshot* from, const Snapshot& to);

 private:
  class Comparison;
  using Entries = std::vector<std::shared_ptr<const ManifestEntry>>;

  SharedCache<std::optional<Entries>> manifests_;
};

}  // namespace calve
