#include "maintenance/upkeep/turn_request.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "base/error.h"
#include "storage/location.h"
#include "storage/name_listing.h"
#include "table/locations.h"

namespace calve {
namespace {

// A request older than this is that of a process that has died, or is too slow to wait for.
constexpr Milliseconds kTurnLength{5000};

std::string TurnLocation(const Table& table) { return JoinLocation(PrivateFolder(table.metadata()), "turn.json"); }

std::optional<FileInfo> FindTurnRequest(const Table& table) {
  const std::string location = TurnLocation(table);
  if (!IsRemote(location)) return table.storage().Stat(location);
  // One request, where Stat() takes a second to rule out a folder.
  std::vector<FileInfo> found =
      ListStartingWith(table.storage(), std::string(ParentOf(location)), FileNameOf(location));
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

bool IsTurnRequested(const Table& table) {
  try {
    const std::optional<FileInfo> request = FindTurnRequest(table);
    const int64_t now_ms = table.runtime().clock->WallMillis();
    return request && std::abs(now_ms - (request->modified_ns / 1'000'000)) < kTurnLength.count();
  } catch (const Error&) {
    return false;
  }
}

void AwaitEndOfTurn(const Table& table) {
  Clock& clock = *table.runtime().clock;
  const Milliseconds start = clock.Monotonic();
  for (Milliseconds waited{0}; waited < kTurnLength && IsTurnRequested(table); waited = clock.Monotonic() - start) {
    clock.Sleep(Milliseconds(5) + (waited / 4));
  }
}

}  // namespace

void CommitAskingForTurn(Table& table, const Change& change, std::function<bool()> cancelled) {
  constexpr int kAttemptsUnasked = 2;
  RetryPolicy policy{.retries = 50,
                     .min_wait = Milliseconds(5),
                     .max_wait = Milliseconds(200),
                     .total_timeout = Milliseconds(600'000),
                     .cancelled = std::move(cancelled)};
  policy.retries = std::max(policy.retries, CommitRetryPolicy(table).retries);
  const std::array location = {TurnLocation(table)};
  int attempts = 0;
  const auto withdraw = [&] {
    if (attempts > kAttemptsUnasked) table.storage().DeleteQuietly(location);
  };
  const auto ask_and_stage = [&](Attempt& attempt) {
    if (++attempts > kAttemptsUnasked) attempt.storage().Replace(location.front(), R"({"version": 1})");
    change(attempt);
  };
  try {
    Commit(table, ask_and_stage, std::move(policy));
  } catch (const Error&) {
    withdraw();
    throw;
  }
  withdraw();
}

void CommitGivingTurn(Table& table, const Change& change, const RetryPolicy& policy, bool& is_asked) {
  const bool looks_beside = table.exists() && IsRemote(table.location());
  if (std::exchange(is_asked, false) || (table.exists() && !looks_beside)) AwaitEndOfTurn(table);
  std::unique_ptr<Task> looking;
  if (looks_beside)
    looking = table.runtime().executor->Spawn([table, &is_asked] { is_asked = IsTurnRequested(table); });
  Commit(table, change, policy);
}

}  // namespace calve
