#pragma once

#include <cstdint>

#include "maintenance/compaction/plan.h"
#include "maintenance/compaction/swap.h"
#include "maintenance/compaction/work_limits.h"

namespace calve {

// Rewrites the plan's groups and commits them, a few at a time, so that a failure or a stop loses little work. Groups
// that another writer rules out are passed over. `counts` gains what is committed, even if this throws.
void RunCompaction(Table& table, const CompactionPlan& plan, const WorkLimits& limits, RewriteCounts& counts);

}  // namespace calve
