#include "maintenance/upkeep/background.h"

#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "maintenance/compaction/settings.h"
#include "maintenance/upkeep/maintain.h"
#include "maintenance/upkeep/settings.h"
#include "maintenance/upkeep/turn_request.h"
#include "table/commit/upkeep_property.h"

namespace calve {
namespace {

constexpr int64_t kCommitsInFileRound = 16;
constexpr int64_t kCommitsInHistoryRound = 32;
constexpr Milliseconds kTimeBetweenSlowRounds = std::chrono::minutes(3);  // After a few commits.
constexpr Milliseconds kTimeBetweenIdleRounds = std::chrono::minutes(10);
constexpr Milliseconds kRestAfterFailure = std::chrono::seconds(30);
constexpr Milliseconds kPaceSlice{50};

// The last round delays the end of the run, so it grows with the run.
constexpr int64_t kLastRoundBytesForACommit = int64_t{128} << 10;
constexpr int64_t kLastRoundBytes = int64_t{32} << 20;
constexpr int64_t kMostScannedBytes = int64_t{4} << 30;

void AddTo(std::atomic<int64_t>* counter, int64_t count) {
  if (counter != nullptr) *counter += count;
}

// Keeps a round to its share of the cores: so many threads, or one thread for part of the time.
class CpuShare {
 public:
  explicit CpuShare(const Table& table)
      : clock_(table.runtime().clock),
        percent_of_core_(table.runtime().executor->concurrency() *
                         UpkeepSettingsOf(table.metadata().properties).cpu_percent),
        resumed_(clock_->Monotonic()) {}

  int threads() const { return static_cast<int>(std::max<int64_t>(1, percent_of_core_ / 100)); }

  // The rest that the work since the last one has earned.
  Milliseconds Owed() const {
    if (percent_of_core_ >= 100) return {};
    return (clock_->Monotonic() - resumed_) * (100 - percent_of_core_) / percent_of_core_;
  }

  void Rest(const std::function<bool()>& cut_short) {
    Milliseconds owed = Owed();
    if (owed < kPaceSlice) return;
    for (; owed > Milliseconds::zero() && !cut_short(); owed -= kPaceSlice) clock_->Sleep(std::min(owed, kPaceSlice));
    resumed_ = clock_->Monotonic();
  }

 private:
  std::shared_ptr<Clock> clock_;
  int64_t percent_of_core_;
  Milliseconds resumed_;
};

}  // namespace

BackgroundUpkeep::BackgroundUpkeep(Table table, Options options)
    : options_(std::move(options)),
      clock_(table.runtime().clock),
      first_round_due_(table.exists()),
      history_(table),
      files_(std::move(table)) {
  if (!options_.executor) options_.executor = files_.table.runtime().executor;
  if (!options_.gate) options_.gate = std::make_shared<UpkeepGate>();
  history_.began = files_.began = clock_->Monotonic();
  history_.has_more = first_round_due_;
}

BackgroundUpkeep::~BackgroundUpkeep() {
  closing_ = true;
  files_.task.reset();
  history_.task.reset();
}

bool BackgroundUpkeep::IsDue(const Lane& lane, int64_t commits, int64_t commits_in_round) const {
  const Milliseconds now = clock_->Monotonic();
  if (lane.running || now < lane.not_before.load()) return false;
  return lane.has_more || commits - lane.commits >= commits_in_round ||
         now - lane.began >= (commits > lane.commits ? kTimeBetweenSlowRounds : kTimeBetweenIdleRounds);
}

void BackgroundUpkeep::Start(Lane& lane, int64_t commits, std::function<void()> work) {
  lane.commits = commits;
  lane.began = clock_->Monotonic();
  lane.has_more = false;
  lane.running = true;
  lane.task = options_.executor->Spawn([&lane, work = std::move(work)] {
    work();
    lane.running = false;
  });
}

void BackgroundUpkeep::Poke(int64_t commits) {
  if (IsStopping()) return;
  if ((first_round_due_ || IsDue(files_, commits, kCommitsInFileRound)) && !options_.gate->taken.exchange(true)) {
    const Round round = std::exchange(first_round_due_, false) ? Round::kFirst : Round::kUsual;
    Start(files_, commits, [this, round] { WorkOnFiles(round); });
  }
  if (IsDue(history_, commits, kCommitsInHistoryRound)) Start(history_, commits, [this] { WorkOnHistory(); });
}

void BackgroundUpkeep::Finish(int64_t commits) {
  finishing_ = true;
  files_.task.reset();
  history_.task.reset();
  const bool was_busy = commits >= kCommitsInFileRound;
  if (!first_round_due_ && !was_busy) return;
  for (; options_.gate->taken.exchange(true); clock_->Sleep(Milliseconds(5))) {
    if (IsStopping()) return;
  }
  files_.commits = commits;
  WorkOnFiles(std::exchange(first_round_due_, false) ? Round::kFirst : Round::kLast);
  WorkOnHistory();
}

void BackgroundUpkeep::WarnOnce(const std::string& key, const std::string& message) {
  const std::scoped_lock lock(mutex_);
  if (warned_.insert(key).second) Log(LogLevel::kWarning, message);
}

// A step's failure is reported once, until the step has worked again.
void BackgroundUpkeep::Try(Lane& lane, std::string_view step, const std::function<void()>& work) {
  if (IsStopping()) return;
  try {
    work();
    const std::scoped_lock lock(mutex_);
    warned_.erase(std::string(step));
  } catch (const WorkStopped&) {
    lane.has_more = true;
  } catch (const std::exception& failure) {
    // Losing to another writer is no fault.
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (IsStopping() || (error != nullptr && error->kind() == ErrorKind::kConflict)) return;
    AddTo(options_.counters.failures, 1);
    lane.not_before = clock_->Monotonic() + kRestAfterFailure;
    WarnOnce(std::string(step), Format("upkeep of {} could not {}, and will try again later: {}", lane.table.Label(),
                                       step, failure.what()));
  }
}

bool BackgroundUpkeep::Begin(Lane& lane) {
  bool enabled = false;
  Try(lane, "load the table", [&] {
    lane.table.Refresh();
    enabled = lane.table.exists() && IsUpkeepEnabled(lane.table.metadata());
  });
  return enabled;
}

void BackgroundUpkeep::WorkOnHistory() {
  if (!Begin(history_)) return;
  Try(history_, "expire snapshots", [&] {
    const auto pace = [this] {
      if (IsStopping()) throw WorkStopped();
    };
    const ExpiryResult result = expirer_.Run(history_.table, {.batched = true, .pace = pace});
    AddTo(options_.counters.expired_snapshots, std::ssize(result.expired));
    // The allocator would keep the peak of each thread that has ever compacted, so memory would creep up for months.
    if (!result.expired.empty()) malloc_trim(0);
    for (const StaleConsumer& consumer : result.stale_consumers) {
      WarnOnce("consumer " + consumer.name, DescribeStaleConsumer(history_.table, consumer));
    }
  });
}

// The caller has taken the gate.
void BackgroundUpkeep::WorkOnFiles(Round round) {
  const auto open = [](UpkeepGate* gate) { gate->taken = false; };
  const std::unique_ptr<UpkeepGate, decltype(open)> held(options_.gate.get(), open);
  if (!Begin(files_)) return;
  Try(files_, "read its settings", [&] {
    CpuShare share(files_.table);
    const auto stopped = [&] { return IsStopping() || (finishing_ && round == Round::kUsual); };
    const auto pace = [&] {
      if (!finishing_) share.Rest([&] { return finishing_ || stopped(); });
      if (stopped()) throw WorkStopped();
    };
    RunSteps(round, {.memory_bytes = options_.memory_bytes,
                     .spill_folder = options_.spill_folder,
                     .threads = finishing_ ? 0 : share.threads(),
                     .pace = pace,
                     .commit = [&](Table& own, const Change& change) { CommitAskingForTurn(own, change, stopped); }});
    files_.not_before = std::max(files_.not_before.load(), clock_->Monotonic() + share.Owed());
  });
  AddTo(options_.counters.runs, 1);
}

void BackgroundUpkeep::RunSteps(Round round, const WorkLimits& limits) {
  Table& table = files_.table;
  const int64_t bytes = std::min(kLastRoundBytes, files_.commits * kLastRoundBytesForACommit);
  RoundBudget budget{.rewritten_bytes = bytes, .scanned_bytes = bytes};
  if (round != Round::kLast) {
    const int64_t target = CompactionSettingsOf(table.metadata().properties).target_file_bytes;
    budget = {.rewritten_bytes = std::max(target, kLastRoundBytes),
              .may_overrun = true,
              .scanned_bytes = round == Round::kFirst ? kMostScannedBytes : INT64_MAX};
  }
  const auto step = [&](std::string_view name, const std::function<void()>& work) {
    Try(files_, name, [&] {
      limits.pace();
      work();
    });
  };
  const UpkeepSettings settings = UpkeepSettingsOf(table.metadata().properties);
  if (options_.compacts && settings.compacts) {
    RewriteCounts counts;
    step("compact", [&] { files_.has_more = CompactDueFiles(table, budget, limits, counts); });
    AddTo(options_.counters.compacted_files, counts.removed_files);
    AddTo(options_.counters.compacted_bytes, counts.added_bytes);
    const int64_t scanned = options_.converts_equality_deletes ? budget.scanned_bytes : -1;
    step("tidy delete files", [&] { FoldDueDeletes(table, scanned, limits); });
  }
  if (settings.keeps_statistics) {
    const int64_t scanned = std::min(budget.scanned_bytes, kMostScannedBytes);
    step("refresh statistics", [&] { RefreshDueStatistics(table, scanned, limits); });
  }
  if (settings.removes_orphans && round != Round::kLast) {
    step("remove orphans", [&] { RemoveDueOrphans(table, limits); });
  }
}

}  // namespace calve
