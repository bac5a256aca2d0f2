#include "stream/ingest.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/log.h"
#include "stream/committer.h"
#include "stream/pipeline.h"
#include "table/commit/commit.h"

namespace calve {
namespace {

constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

// After a request to stop, a replay and then the commits get this long, so that the process ends within 25 s.
constexpr Milliseconds kReplayGrace{12'000};
constexpr Milliseconds kCommitGrace{18'000};

SourceOptions SourceOptionsFor(const IngestOptions& options, const Table& table) {
  const int64_t share = options.memory_limit / table.runtime().executor->concurrency() / 64;
  return {
      .names = options.sources,
      .follow = options.follow,
      .chunk_bytes = static_cast<size_t>(options.chunk_bytes.value_or(std::clamp<int64_t>(share, 64 << 10, 1 << 20))),
      .spill_folder = options.spill_folder,
      .table_location = table.location(),
      .reset_command = ResetCommand(table, options.stream)};
}

// Drives one run: rounds of the writers, each followed by a checkpoint for the committer.
class IngestRun {
 public:
  IngestRun(Table table, const std::shared_ptr<Storage>& source_storage, const IngestOptions& options,
            IngestMonitor& monitor)
      : table_(std::move(table)),
        options_(options),
        monitor_(monitor),
        destination_(std::in_place, table_, options),
        source_(OpenSource(source_storage, SourceOptionsFor(options, table_), table_.runtime())),
        committer_(table_, CommitterOptions()) {}

  ~IngestRun() {
    committer_.Wait();
    PublishTotals();
  }
  IngestRun(const IngestRun&) = delete;
  IngestRun& operator=(const IngestRun&) = delete;

  bool Run() {
    Resume();
    Announce();
    while (true) {
      Round round = pipeline_->Run(NextLimits());
      const bool is_over = round.is_last || round.error;
      if (round.must_replay) {
        Replay(round);
      } else if (!Submit(round) || (is_over && !committer_.Drain())) {
        StartOver();
      } else if (is_over) {
        return Finish(round);
      }
      source_->Release(PublishTotals().last_checkpoint);
    }
  }

 private:
  Committer::Options CommitterOptions() {
    Random& random = *table_.runtime().random;
    // Losing a race is no reason to give up, and a stream that follows waits out any outage.
    RetryPolicy retry = CommitRetryPolicy(table_, {.min_wait = Milliseconds(10), .max_wait = Milliseconds(2000)});
    retry.retries = kUnlimited;
    if (options_.follow) retry.total_timeout = Milliseconds::max();
    retry.cancelled = [this] { return HasStoppedFor(kCommitGrace); };
    return {.run = {.stream = options_.stream, .run_id = random.Uuid(), .new_table_uuid = random.Uuid()},
            .retry = std::move(retry)};
  }

  bool HasStoppedFor(Milliseconds duration) {
    if (!monitor_.stop) return false;
    const Milliseconds now = table_.runtime().clock->Monotonic();
    Milliseconds never = Milliseconds::max();
    stopped_at_.compare_exchange_strong(never, now);
    return now - stopped_at_.load() >= duration;
  }

  // Goes back to where the table stands. Nothing may be pending.
  void Resume() {
    source_->Release(committer_.totals().last_checkpoint);
    source_->Rewind();
    positions_ = PositionBook(Ledger().All(table_.storage(), TrustedProgress(table_, options_.stream)));
    pipeline_.emplace(*source_, positions_, *destination_, table_.runtime(), options_.memory_limit, monitor_);
    monitor_.records_read = committer_.totals().records;
  }

  void Announce() const {
    const FilePositions& files = positions_.all();
    std::string where = "starts at the beginning";
    if (files.size() == 1) {
      where = Format("resumes after line {} of {}", FormatCount(files.begin()->second.lines), files.begin()->first);
    } else if (!files.empty()) {
      where = Format("resumes after {} already read", Plural(std::ssize(files), "file"));
    }
    Log(LogLevel::kNotice,
        Format("Table:    {} at {}{}", table_.Label(), table_.location(), table_.exists() ? "" : " (new)"));
    Log(LogLevel::kNotice, Format("Stream:   {} {}", options_.stream, where));
  }

  RoundLimits NextLimits() {
    // A replay covers the records that were surveyed and no more, so that it cannot meet a new surprise.
    if (replay_records_) {
      return {.records = *std::exchange(replay_records_, {}),
              .stopping = [this] { return HasStoppedFor(kReplayGrace); }};
    }
    return {.records = options_.checkpoint_rows.value_or(kUnlimited),
            .deadline = table_.runtime().clock->Monotonic() + options_.checkpoint_interval,
            .stopping = [this] { return HasStoppedFor({}) || committer_.has_failed(); }};
  }

  // Reads the round's records again, now that their types are known.
  void Replay(const Round& round) {
    replay_records_ = round.records;
    if (!committer_.Drain()) return StartOver();
    if (!destination_->Target()) throw round.error.value_or(destination_->WhyNoTarget());
    destination_->inference().ForgetRows();
    table_.Refresh();
    Resume();
  }

  // Another writer has changed the schema, so what we inferred and did not commit counts for nothing.
  void StartOver() {
    table_.Refresh();
    pipeline_.reset();
    destination_.emplace(table_, options_);
    Resume();
  }

  bool Submit(Round& round) {
    const bool creates_columns = !round.error && destination_->HasNewColumns();
    if (!destination_->Target() || (round.records == 0 && !positions_.HasMoved() && !creates_columns)) {
      if (!round.is_last) NoticeIfDropped();
      return true;
    }
    Checkpoint checkpoint = destination_->Seal();
    checkpoint.number = ++checkpoints_;
    checkpoint.records = round.records;
    checkpoint.files = std::move(round.files);
    checkpoint.advances = positions_.TakeAdvances();
    source_->Mark(checkpoint.number);
    return committer_.Submit(std::move(checkpoint));
  }

  // An idle stream has no commit to tell it.
  void NoticeIfDropped() {
    try {
      table_.Refresh();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable) throw;
    }
  }

  bool Finish(const Round& round) {
    if (round.error_is_bad_record) {
      ++monitor_.bad_records;
      Fail(ErrorKind::kInvalid, "{}. Every record before it is committed. Mend it and run the same command to go on",
           round.error.value().what());
    }
    if (round.error) throw Error(*round.error);
    if (!table_.exists() && PublishTotals().commits == 0) {
      Log(LogLevel::kNotice, Format("{} was not created: there is no record to take its columns from", table_.Label()));
    }
    return source_->ended();
  }

  CommitTotals PublishTotals() {
    const CommitTotals totals = committer_.totals();
    monitor_.records = totals.records;
    monitor_.commits = totals.commits;
    monitor_.files = totals.files;
    monitor_.file_bytes = totals.file_bytes;
    return totals;
  }

  Table table_;
  const IngestOptions& options_;
  IngestMonitor& monitor_;
  std::atomic<Milliseconds> stopped_at_ = Milliseconds::max();
  std::optional<Destination> destination_;
  std::unique_ptr<Source> source_;
  PositionBook positions_;
  std::optional<Pipeline> pipeline_;
  Committer committer_;
  int64_t checkpoints_ = 0;
  std::optional<int64_t> replay_records_;
};

}  // namespace

bool Ingest(const std::shared_ptr<Catalog>& catalog, const std::shared_ptr<Storage>& source_storage,
            const IngestOptions& options, const Runtime& runtime, IngestMonitor& monitor) {
  if (options.stream.empty() || !IsUtf8(options.stream)) Fail(ErrorKind::kUsage, "--stream needs a name");
  Table table = options.create ? Table::LoadOrPlan(catalog, options.table, runtime)
                               : Table::Load(catalog, options.table, runtime);
  Log(LogLevel::kNotice, Format("Catalog:  {}", catalog->Describe()));
  return IngestRun(std::move(table), source_storage, options, monitor).Run();
}

}  // namespace calve
