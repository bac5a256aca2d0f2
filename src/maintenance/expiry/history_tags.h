#pragma once

#include <map>
#include <string>
#include <string_view>

#include "spec/table_metadata.h"

// The tags that keep the last snapshot of each recent hour and day, in UTC: calve-hourly-2026-01-31T09 and
// calve-daily-2026-01-31.
namespace calve {

struct HistoryTags {
  std::map<std::string, SnapshotRef, std::less<>> missing;
  std::map<std::string, bool, std::less<>> is_outdated;  // For each such tag that the table has.
};

// Nothing for a table without upkeep, whose tags are all its owner's.
HistoryTags PlanHistoryTags(const TableMetadata& table, int64_t now_ms);

}  // namespace calve
