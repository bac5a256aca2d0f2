#pragma once

#include <cstdint>
#include <vector>

#include "maintenance/compaction/work_limits.h"
#include "spec/data_file.h"

// Tidies a table's delete files and leaves its data files alone.
namespace calve {

struct FoldingOptions {
  // Equality deletes become deletes by position, if the data files that they may apply to have at most this many bytes.
  int64_t most_scanned_bytes = INT64_MAX;

  // Position delete files are merged where a partition has more than this many, or mostly names files that have gone.
  int64_t most_position_files = 1;
};

struct FoldingPlan {
  std::vector<DataFile> dead;  // They apply to no live file.
  std::vector<DataFile> converted;
  std::vector<DataFile> merged;

  bool empty() const { return dead.empty() && converted.empty() && merged.empty(); }
};

FoldingPlan PlanDeleteFolding(const Table& table, const FoldingOptions& options);

// Finds the rows that the converted files delete, and returns the change that retires the plan's files. It keeps
// whatever has been deleted since, and fails with kConflict only if a converted file has gone.
Change FoldDeletes(const Table& table, const FoldingPlan& plan, const WorkLimits& limits);

}  // namespace calve
