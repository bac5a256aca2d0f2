#pragma once

#include "stream/commit/checkpoint.h"
#include "stream/keyed/keyed_commits.h"
#include "stream/query/stream_query.h"

namespace calve {

// Merges a checkpoint's deltas with the rows that the attempt's table has, and writes the outcome. What it gives is an
// ordinary keyed checkpoint, whose files are deleted unless the attempt lands or may.
Checkpoint MergeCheckpoint(Attempt& attempt, const Checkpoint& checkpoint, const MergeHook& hook, KeyedCommits& keyed,
                           const std::string& scratch_folder, int64_t memory_limit);

}  // namespace calve
