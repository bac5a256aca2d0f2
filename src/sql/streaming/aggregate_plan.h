#pragma once

#include "sql/streaming/bound_query.h"
#include "sql/streaming/stream_plan.h"

namespace calve {

// Completes the plan of a query with GROUP BY. Each batch gives a delta for each of its groups, and the committer adds
// the deltas to the groups' rows. A result that is a plain COUNT, SUM, MIN or MAX is its own state, so whoever corrects
// it corrects what is added to. Other state has columns of its own.
void PlanAggregate(BatchQuery& engine, const StreamReading& reading, const BoundQuery& query, const Sink& sink,
                   StreamPlan& plan);

}  // namespace calve
