#pragma once

#include <cstdint>

#include "maintenance/compaction/compaction.h"

// The steps of background upkeep. Each does what is due by the table's properties and state, which is mostly nothing.
namespace calve {

// How much one round may take on.
struct RoundBudget {
  int64_t rewritten_bytes = 0;
  bool may_overrun = false;   // By one group, so that no group is too large for every round.
  int64_t scanned_bytes = 0;  // To convert equality deletes, and again for statistics.
};

// True if the budget left work undone.
bool CompactDueFiles(Table& table, const RoundBudget& budget, const WorkLimits& limits, RewriteCounts& counts);

void FoldDueDeletes(Table& table, int64_t most_scanned_bytes, const WorkLimits& limits);
void RefreshDueStatistics(Table& table, int64_t most_scanned_bytes, const WorkLimits& limits);
void RemoveDueOrphans(Table& table, const WorkLimits& limits);

}  // namespace calve
