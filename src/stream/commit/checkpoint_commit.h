#pragma once

#include <functional>
#include <string>

#include "base/backoff.h"
#include "stream/commit/checkpoint.h"
#include "stream/keyed/keyed_commits.h"
#include "stream/monitor/event_time.h"
#include "stream/progress/ledger.h"
#include "table/commit/attempt.h"

namespace calve {

struct StreamRun {
  std::string stream;
  std::string run_id;
  std::string new_table_uuid;  // Used if the run creates the table.
  WatermarkOptions watermark;
};

// The table's private folder, or the one that it will have once the run has created it.
std::string PrivateFolderOf(const Table& table, const StreamRun& run);

// Losing a race is no reason to give up, and a stream that follows waits out any outage.
RetryPolicy StreamRetryPolicy(const Table& table, bool follow, std::function<bool()> cancelled);

// Whether the table has a snapshot of this very checkpoint, which has then been delivered twice.
bool IsCommitted(const Checkpoint& checkpoint, const Table& table, const StreamRun& run);

// Whether the checkpoint's files still suit the table: no other writer has changed its schema or partitioning.
bool StillFits(const Checkpoint& checkpoint, const Table& table);

// Fails with kConflict unless the table's positions are where the checkpoint began.
void CheckPositions(const Checkpoint& checkpoint, const Table& table, const std::string& stream, Ledger& ledger);

// Stages a checkpoint that passed both checks: the table or its new columns, the rows, and the positions.
void StageCheckpoint(Attempt& attempt, const Checkpoint& checkpoint, const StreamRun& run, Ledger& ledger,
                     KeyedCommits& keyed);

// `calve stream reset` for this table and stream.
std::string ResetCommand(const Table& table, const std::string& stream);

// The stream's progress, which is empty for a new one. Fails if it is in doubt.
StreamProgress TrustedProgress(const Table& table, const std::string& stream);

}  // namespace calve
