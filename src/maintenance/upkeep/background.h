#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "maintenance/expiry/expiry.h"
#include "maintenance/upkeep/upkeep_round.h"

namespace calve {

// Lets one table at a time have its files worked on, among all those whose upkeep shares it.
struct UpkeepGate {
  std::atomic<bool> taken = false;
};

// Where upkeep counts what it has done. Each may be null.
struct UpkeepCounters {
  std::atomic<int64_t>* runs = nullptr;
  std::atomic<int64_t>* failures = nullptr;
  std::atomic<int64_t>* compacted_files = nullptr;
  std::atomic<int64_t>* compacted_bytes = nullptr;
  std::atomic<int64_t>* expired_snapshots = nullptr;
};

// Looks after a table beside a stream, if the table's properties allow. It holds a thread only while it works, and a
// failure is a warning. One thread drives it.
//
// History and files are worked on apart, so that a long compaction does not let the metadata grow.
class BackgroundUpkeep {
 public:
  struct Options {
    int64_t memory_bytes = int64_t{128} << 20;
    std::string spill_folder;
    bool compacts = true;
    bool converts_equality_deletes = true;
    std::function<bool()> stopping = [] { return false; };  // Asked often, from any thread.
    UpkeepCounters counters;
    std::shared_ptr<Executor> executor;  // Starts the rounds. Null: the table's.
    std::shared_ptr<UpkeepGate> gate;
  };

  // The table need not exist yet. With a copy of the stream's own handle, the two take turns to commit.
  BackgroundUpkeep(Table table, Options options);

  // Stops the work, and waits for that.
  ~BackgroundUpkeep();
  BackgroundUpkeep(const BackgroundUpkeep&) = delete;
  BackgroundUpkeep& operator=(const BackgroundUpkeep&) = delete;

  // Starts what is due, given how many commits the stream has made so far. The first call starts on what earlier runs
  // have left, which is how a series of short runs gets its upkeep.
  void Poke(int64_t commits);

  // For the end of a bounded run. The first round is waited for; any later one gives way to a last, small one.
  void Finish(int64_t commits);

 private:
  // One line of work, which runs a round at a time.
  struct Lane {
    explicit Lane(Table own) : table(std::move(own)) {}

    Table table;
    int64_t commits = 0;  // When its last round began.
    Milliseconds began{0};
    std::atomic<Milliseconds> not_before{};
    std::atomic<bool> running = false;
    std::atomic<bool> has_more = false;
    std::unique_ptr<Task> task;
  };
  enum class Round : uint8_t { kFirst, kUsual, kLast };

  bool IsDue(const Lane& lane, int64_t commits, int64_t commits_in_round) const;
  void Start(Lane& lane, int64_t commits, std::function<void()> work);
  bool Begin(Lane& lane);
  void Try(Lane& lane, std::string_view step, const std::function<void()>& work);
  void WorkOnHistory();
  void WorkOnFiles(Round round);
  void RunSteps(Round round, const WorkLimits& limits);
  void WarnOnce(const std::string& key, const std::string& message);
  bool IsStopping() const { return closing_ || options_.stopping(); }

  Options options_;
  std::shared_ptr<Clock> clock_;
  bool first_round_due_;
  std::atomic<bool> finishing_ = false;
  std::atomic<bool> closing_ = false;
  Expirer expirer_;

  std::mutex mutex_;  // Of `warned_`.
  std::set<std::string> warned_;

  Lane history_;  // Last, so that their tasks end before what they use.
  Lane files_;
};

}  // namespace calve
