#include "maintenance/upkeep/turn_request.h"

#include <algorithm>
#include <array>
#include <cstdlib>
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

void GiveRequestedTurn(const Table& table) {
  if (!table.exists()) return;
  Clock& clock = *table.runtime().clock;
  const auto is_requested = [&] {
    try {
      const std::optional<FileInfo> request = FindTurnRequest(table);
      return request && std::abs(clock.WallMillis() - (request->modified_ns / 1'000'000)) < kTurnLength.count();
    } catch (const Error&) {
      return false;
    }
  };
  for (Milliseconds waited{0}; waited < kTurnLength && is_requested();) {
    const Milliseconds pause = Milliseconds(5) + (waited / 4);
    clock.Sleep(pause);
    waited += pause;
  }
}

}  // namespace calve
