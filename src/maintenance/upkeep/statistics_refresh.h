#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "maintenance/compaction/work_limits.h"
#include "table/scan/plan.h"

// Gives the current snapshot statistics, where it can by adding the newer files to those of an ancestor.
namespace calve {

// The newest ancestor of the current snapshot, or that snapshot itself, that has statistics.
struct LastStatistics {
  const StatisticsFile* file = nullptr;
  const Snapshot* snapshot = nullptr;
  int64_t commits_since = 0;
  int64_t deleted_rows = 0;  // Since the sketches were last made from nothing. They still count these rows' values.
};

std::optional<LastStatistics> FindLastStatistics(const TableMetadata& table);

struct StatisticsPlan {
  Table table;  // At the version that was planned on.
  std::optional<LastStatistics> base;
  std::vector<FileTask> files;
  int64_t bytes = 0;
};

// Nothing if the statistics are current, the table is empty, or more than `most_bytes` would have to be read. Once
// a quarter of the rows have been deleted, it starts from nothing again if it may.
std::optional<StatisticsPlan> PlanStatistics(const Table& table, int64_t most_bytes = INT64_MAX,
                                             bool may_scan_all = true);

Change RefreshStatistics(const StatisticsPlan& plan, const WorkLimits& limits);

}  // namespace calve
