#pragma once

#include <functional>

#include "table/commit/commit.h"

// A stream that commits without a pause would beat every slower attempt from another process. So maintenance that has
// lost twice leaves a file that asks streams to wait. It is a courtesy: no guarantee rests on it.
namespace calve {

// As Commit(), with many retries. `cancelled` may be null.
void CommitAskingForTurn(Table& table, const Change& change, std::function<bool()> cancelled);

// For a stream: as Commit(), but it first waits, a few seconds at most, while a turn is asked for. On a remote store it
// looks for the request beside the commit, and leaves in `is_asked` whether the next commit must wait.
void CommitGivingTurn(Table& table, const Change& change, const RetryPolicy& policy, bool& is_asked);

}  // namespace calve
