#pragma once

#include <functional>

#include "table/commit/commit.h"

// A stream that commits without a pause would beat every slower attempt from another process. So maintenance that has
// lost twice leaves a file that asks streams to wait. It is a courtesy: no guarantee rests on it.
namespace calve {

// As Commit(), with many retries. `cancelled` may be null.
void CommitAskingForTurn(Table& table, const Change& change, std::function<bool()> cancelled);

// For a stream, before each commit. Waits a few seconds at most, and never fails.
void GiveRequestedTurn(const Table& table);

}  // namespace calve
