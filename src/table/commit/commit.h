#pragma once

#include <functional>
#include <optional>

#include "base/backoff.h"
#include "table/commit/attempt.h"

namespace calve {

// Stages a change on one attempt. It is called again for each, against the refreshed table, and throws kConflict if the
// change no longer applies.
using Change = std::function<void(Attempt&)>;

// The one commit loop. On return the change is in the table, and the handle is at or past it.
//
// After kOutcomeUnknown the change may be in the table or may yet land, so the files that it names must stay. After any
// other error it certainly is not, and never will be.
void Commit(Table& table, const Change& change, std::optional<RetryPolicy> policy = std::nullopt);

// The table's commit.retry.* properties laid over `defaults`.
RetryPolicy CommitRetryPolicy(const Table& table, RetryPolicy defaults = {});

}  // namespace calve
