#include "table/commit/commit.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "table/commit/doubt.h"
#include "table/commit/table_memory.h"
#include "table/write/new_files.h"

namespace calve {
namespace {

void ReleaseFiles(const Attempt& attempt) { std::ranges::for_each(attempt.referred(), &NewFiles::Release); }

CommitResult SwapClaimingFiles(Table& table, const Attempt& attempt) {
  std::ranges::for_each(attempt.referred(), &NewFiles::Claim);
  try {
    CommitResult result = table.Swap(attempt.request());
    if (result.outcome == Outcome::kRejected) ReleaseFiles(attempt);
    return result;
  } catch (const Error&) {
    ReleaseFiles(attempt);
    throw;
  }
}

// Whether an earlier attempt has landed. Those that no longer can are forgotten.
bool Resolve(const Table& table, std::vector<Doubt>& doubts) {
  for (auto doubt = doubts.begin(); doubt != doubts.end();) {
    const Doubt::Verdict verdict = doubt->Judge(table);
    if (verdict == Doubt::Verdict::kLanded) return true;
    if (verdict == Doubt::Verdict::kNever) {
      table.storage().DeleteQuietly(doubt->attempt().scratch());
      ReleaseFiles(doubt->attempt());
      doubt = doubts.erase(doubt);
    } else {
      ++doubt;
    }
  }
  return false;
}

CommitResult TryOnce(Table& table, const Change& change, SnapshotId snapshot_id, std::vector<Doubt>& doubts) {
  const TableMemory::Turn turn(table.memory());
  table.Refresh();
  if (Resolve(table, doubts)) return {.outcome = Outcome::kApplied};
  Attempt attempt(table, snapshot_id);
  CommitResult result{.outcome = Outcome::kApplied};
  try {
    change(attempt);
    if (!attempt.request().updates.empty()) result = SwapClaimingFiles(table, attempt);
  } catch (const Error&) {
    table.storage().DeleteQuietly(attempt.scratch());
    throw;
  }
  if (result.outcome == Outcome::kUnknown) doubts.emplace_back(attempt);
  if (result.outcome == Outcome::kRejected) table.storage().DeleteQuietly(attempt.scratch());
  return result;
}

}  // namespace

void Commit(Table& table, const Change& change, std::optional<RetryPolicy> policy) {
  Backoff backoff(policy ? *std::move(policy) : CommitRetryPolicy(table), table.runtime());
  const SnapshotId snapshot_id = table.runtime().random->PositiveId();
  std::vector<Doubt> doubts;
  try {
    Error last(ErrorKind::kConflict, "");
    do {
      try {
        const CommitResult result = TryOnce(table, change, snapshot_id, doubts);
        if (result.outcome == Outcome::kApplied) return;
        last = Error(ErrorKind::kConflict, result.reason);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kUnavailable) throw;
        last = error;
      }
    } while (backoff.Wait());
    throw last.At(Format("gave up committing to {}", table.Label()));
  } catch (const std::exception& error) {
    if (doubts.empty()) throw;
    Fail(ErrorKind::kOutcomeUnknown,
         "a commit to {} may or may not have been applied ({}). Nothing was deleted; `calve history {}` shows what the "
         "table holds",
         table.Label(), error.what(), ShellWord(table.Label()));
  }
}

RetryPolicy CommitRetryPolicy(const Table& table, RetryPolicy defaults) {
  if (!table.exists()) return defaults;
  const Properties& properties = table.metadata().properties;
  const auto overlay = [&](std::string_view key, Milliseconds& value) {
    value = Milliseconds(GetInteger(properties, key, value.count()));
  };
  defaults.retries = GetInteger(properties, "commit.retry.num-retries", defaults.retries);
  overlay("commit.retry.min-wait-ms", defaults.min_wait);
  overlay("commit.retry.max-wait-ms", defaults.max_wait);
  overlay("commit.retry.total-timeout-ms", defaults.total_timeout);
  return defaults;
}

}  // namespace calve
