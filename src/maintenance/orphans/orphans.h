#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "table/table.h"

namespace calve {

// A younger file may belong to a commit that is still on its way.
inline constexpr Milliseconds kShortestSafeOrphanAge = std::chrono::hours(24);

struct OrphanOptions {
  // Only files older than this go. Absent: the table's calve.orphans.min-age-ms, or three days.
  std::optional<Milliseconds> min_age;

  // Without it, an age below kShortestSafeOrphanAge is a kUsage error.
  bool force = false;

  // Looks only in this folder, which must lie in the table's.
  std::string location;

  // Changes nothing; the result is the plan.
  bool dry_run = false;

  // Called between files. It may sleep, or throw to stop the work.
  std::function<void()> pace;
};

struct OrphanResult {
  std::string skipped;  // Why nothing could be removed, if so.
  std::vector<FileInfo> orphans;
  int64_t bytes = 0;  // Of the orphans.
};

// Deletes the old files in the table's data, metadata and private folders that nothing names. Refreshes the table
// first. Its cost grows with the table, so it is for use on demand or about once a day. If anything that the table
// names cannot be read, it fails and deletes nothing.
OrphanResult RemoveOrphans(Table& table, const OrphanOptions& options = {});

}  // namespace calve
