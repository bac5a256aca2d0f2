#include "table/commit/commit.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "table/write/new_files.h"

namespace calve {
namespace {

// A request that got no clear answer. It can still land, even after we have looked for it.
class Doubt {
 public:
  explicit Doubt(const Attempt& attempt) {
    for (const Update& update : attempt.request().updates) {
      if (const auto* add = std::get_if<update::AddSnapshot>(&update); add != nullptr && !snapshot_) {
        snapshot_ = add->snapshot;
      }
      if (const auto* set = std::get_if<update::SetSnapshotRef>(&update);
          set != nullptr && snapshot_ && set->ref.snapshot_id == snapshot_->id) {
        branch_ = set->name;
      }
    }
  }

  // True if it has landed, false if it has not so far. Throws where the table cannot tell.
  bool HasLanded(const Table& table) const {
    if (!snapshot_) Fail(ErrorKind::kOutcomeUnknown, "the catalog gave no answer");
    if (!table.exists()) return false;
    const TableMetadata& metadata = table.metadata();
    if (metadata.FindSnapshot(snapshot_->id) != nullptr) return true;
    // Absence proves something only if nothing has been expired between the head and where we began.
    const Snapshot* at = metadata.Head(branch_);
    for (size_t left = metadata.snapshots.size(); at != nullptr && left > 0; --left, at = metadata.ParentOf(*at)) {
      if (at->id == snapshot_->parent_id) return false;
      if (at->parent_id == snapshot_->parent_id &&
          (at->parent_id || at->sequence_number == snapshot_->sequence_number)) {
        return false;
      }
    }
    if (metadata.Head(branch_) == nullptr && !snapshot_->parent_id) return false;
    Fail(ErrorKind::kOutcomeUnknown, "the catalog gave no answer, and the history that would tell has been changed");
  }

 private:
  std::shared_ptr<const Snapshot> snapshot_;
  std::string branch_;
};

CommitResult SwapClaimingFiles(Table& table, const Attempt& attempt) {
  const auto release = [&] { std::ranges::for_each(attempt.referred(), &NewFiles::Release); };
  std::ranges::for_each(attempt.referred(), &NewFiles::Claim);
  try {
    CommitResult result = table.Swap(attempt.request());
    if (result.outcome == Outcome::kRejected) release();
    return result;
  } catch (const Error&) {
    release();
    throw;
  }
}

CommitResult TryOnce(Table& table, const Change& change, std::vector<Doubt>& doubts) {
  table.Refresh();
  if (std::ranges::any_of(doubts, [&](const Doubt& doubt) { return doubt.HasLanded(table); })) {
    return {.outcome = Outcome::kApplied};
  }
  Attempt attempt(table);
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
  std::vector<Doubt> doubts;
  try {
    Error last(ErrorKind::kConflict, "");
    do {
      try {
        const CommitResult result = TryOnce(table, change, doubts);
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
