#include "stream/ingest_run.h"

#include <atomic>
#include <functional>
#include <limits>
#include <set>
#include <utility>

#include "base/log.h"
#include "stream/commit/committer.h"
#include "stream/dead_letters/publish.h"
#include "stream/query/stream_query.h"
#include "stream/reading.h"
#include "stream/retype.h"
#include "stream/round_output.h"
#include "stream/stepped_run.h"
#include "stream/stream_upkeep.h"
#include "table/locations.h"

namespace calve {
namespace {

constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

// After a request to stop, a replay and then the commits get this long, so that the process ends within 25 s.
constexpr Milliseconds kReplayGrace{12'000};
constexpr Milliseconds kCommitGrace{18'000};

// And after this long, all that a pipe has given goes into one checkpoint.
constexpr Milliseconds kRowCountGrace{1'000};

// Drives one run: rounds of the writers, each followed by a checkpoint for the committer.
class IngestRun final : public SteppedRun {
 public:
  IngestRun(Table table, std::unique_ptr<Source> source, const IngestOptions& options, IngestMonitor& monitor)
      : table_(std::move(table)),
        options_(options),
        monitor_(monitor),
        run_{.stream = options.stream,
             .run_id = runtime().random->Uuid(),
             .new_table_uuid = table_.NewUuid(),
             .watermark = options.watermark},
        reading_(table_, std::move(source), options, monitor),
        committer_(table_,
                   {.run = run_,
                    .retry = Retries(),
                    .pending_folder = JoinLocation(PrivateFolderOf(table_, run_), kPendingFolder),
                    .overwrites = options.overwrite,
                    .on_commit = [this](int64_t number) { reading_.source().NoteCommitted(number); },
                    .on_progress = [this](const CommitTotals& totals, int64_t pending) { Publish(totals, pending); },
                    .keyed = KeyedOptions(),
                    .merge = options.query ? options.query->merge : nullptr}),
        upkeep_(table_, options, monitor) {
    ForgetOutput();
  }

  ~IngestRun() override {
    if (prepared_) DeleteFilesOf(table_.storage(), *prepared_);
    committer_.Wait();
  }
  IngestRun(const IngestRun&) = delete;
  IngestRun& operator=(const IngestRun&) = delete;

  const PositionBook& positions() { return reading_.positions(); }

  bool Run() {
    PublishLetters(table_, options_.stream);
    monitor_.started = true;
    PrepareIndex();
    while (true) {
      upkeep_.Poke();
      const Round round = reading_.Run(NextPlan());
      const bool pauses = round.is_last || round.was_interrupted() || options_.overwrite;
      if (round.must_replay) {
        Replay(round);
      } else if (!Submit(round) || (pauses && !committer_.Drain())) {
        StartOver();  // Another writer has changed the schema, so what we inferred since our last commit is void.
      } else if (round.retype) {
        Retype(*round.retype);
      } else if (pauses) {
        return Finish(round);
      }
      reading_.source().Release(committer_.totals().last_checkpoint);
    }
  }

  Round Prepare() override {
    if (checkpoints_ == 0) PublishLetters(table_, options_.stream);
    while (true) {
      RoundPlan plan = NextPlan();
      plan.records = kUnlimited;
      plan.deadline.reset();
      plan.ends_when_idle = false;
      plan.stopping = [] { return false; };
      Round round = reading_.Run(std::move(plan));
      lacks_columns_ = options_.on_error == OnError::kDeadLetter && LacksColumns(round);
      if (lacks_columns_) round.error = reading_.destination().WhyNoTarget();
      if (round.must_replay && !round.error) {
        Replay(round);
      } else if (round.retype) {
        Retype(*round.retype);
      } else {
        Assert(round.error || round.is_complete, "a step must take all of its source");
        if (!round.error && IsWorthCommitting(round)) prepared_ = Seal(round);
        return round;
      }
    }
  }

  bool CommitPrepared() override {
    const bool fits = !prepared_ || (committer_.Submit(*std::exchange(prepared_, {})) && committer_.Drain());
    if (!fits) StartOver();
    upkeep_.Poke();
    return fits;
  }

  bool lacks_columns() const override { return lacks_columns_; }
  void ForgetIndex() override { committer_.ForgetIndex(); }
  void PokeUpkeep() override { upkeep_.Poke(); }
  void FinishUpkeep() override { upkeep_.Finish(); }

  void Abandon() override {
    if (prepared_) DeleteFilesOf(table_.storage(), *std::exchange(prepared_, {}));
    StartOver();
  }

 private:
  const Runtime& runtime() const { return table_.runtime(); }

  RetryPolicy Retries() {
    return StreamRetryPolicy(table_, options_.follow, [this] {
      reading_.source().NoteCommitted(committer_.totals().last_checkpoint);  // Reading may have paused, but lag grows.
      return HasStoppedFor(kCommitGrace);
    });
  }

  KeyedCommits::Options KeyedOptions() {
    if (options_.equality_deletes && !options_.order_by.empty()) {
      Fail(ErrorKind::kUsage,
           "--order-by compares each change with the table's row, which --deletes equality never reads");
    }
    return {.stream = options_.stream,
            .memory_limit = options_.memory_limit,
            .index_memory = options_.index_memory,
            .spill_folder = options_.spill_folder,
            .equality_deletes = options_.equality_deletes,
            .cancelled = [this] { return HasStoppedFor(kCommitGrace); },
            .on_rebuild = [this](bool is_rebuilding) { monitor_.rebuilding_index = is_rebuilding; }};
  }

  // Where the key is known before any record, the first checkpoint need not wait for all of the table's keys.
  void PrepareIndex() {
    if (!table_.exists() || options_.overwrite || options_.equality_deletes) return;
    if (auto columns = KeyColumnsOf(table_.metadata().schema(), options_.key, options_.order_by)) {
      committer_.Prepare(std::move(columns->key), columns->order_by);
    }
  }

  bool HasStoppedFor(Milliseconds duration) {
    if (!monitor_.stopping()) return false;
    const Milliseconds now = runtime().clock->Monotonic();
    Milliseconds never = Milliseconds::max();
    stopped_at_.compare_exchange_strong(never, now);
    return now - stopped_at_.load() >= duration;
  }

  // Deletes what has been written and not submitted.
  void ForgetOutput() {
    output_ = std::make_unique<RoundOutput>(table_, options_, PrivateFolderOf(table_, run_));
    held_records_ = 0;
    monitor_.records_read = committer_.totals().records + committer_.totals().bad_records;
  }

  RoundPlan NextPlan() {
    RoundPlan plan = output_->Plan();
    plan.stopping = [this] { return HasStoppedFor({}) || committer_.has_failed(); };
    plan.may_retype = !options_.follow;
    plan.failed_retypes = failed_retypes_;
    const std::optional<int64_t> surveyed = std::exchange(replay_records_, {});
    if (options_.overwrite) return plan;
    if (surveyed) {
      // A replay covers the records that were surveyed and no more, so that it cannot meet a new surprise.
      plan.records = *surveyed;
      plan.ends_when_idle = true;  // Some may have gone since, or have been loaded by another process.
      plan.stopping = [this] { return HasStoppedFor(kReplayGrace); };
    } else {
      if (!HasStoppedFor(kRowCountGrace)) plan.records = options_.checkpoint_rows.value_or(kUnlimited);
      plan.deadline = runtime().clock->Monotonic() + options_.checkpoint_interval;
    }
    return plan;
  }

  // Nothing may be pending.
  void CatchUpWithTable() {
    reading_.source().Release(committer_.totals().last_checkpoint);
    table_.Refresh();
    ForgetOutput();
  }

  void StartOver() {
    CatchUpWithTable();
    reading_.Restart(table_);
  }

  // Reads the round's records again, now that their types are known.
  void Replay(const Round& round) {
    replay_records_ = round.records + held_records_;
    if (!committer_.Drain()) {
      StartOver();
      return;
    }
    if (!reading_.destination().Target()) throw Error(round.error.value_or(reading_.destination().WhyNoTarget()));
    CatchUpWithTable();
    reading_.Rewind(table_);
  }

  void Retype(const RetypeNeed& need) {
    CatchUpWithTable();
    try {
      if (!table_.exists()) Fail(ErrorKind::kUsage, "the table is yet to be created; name the type in --schema");
      const int64_t rows = RetypeColumn(table_, need.path, need.type, options_.memory_limit);
      Log(LogLevel::kNotice,
          Format("column {} was inferred as long, and is retyped to {} for a later value; {} rewritten",
                 Quote(need.path), ToString(need.type), Plural(rows, "row")));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid && error.kind() != ErrorKind::kUsage) throw;
      Log(LogLevel::kWarning,
          Format("column {} cannot become {}: {}", Quote(need.path), ToString(need.type), error.what()));
      failed_retypes_.insert(need.path);
    }
    StartOver();
  }

  // Dead letters alone can be committed to a table that has no column and needs none.
  bool LacksColumns(const Round& round) {
    Destination& destination = reading_.destination();
    if (round.was_interrupted() || destination.Target()) return false;
    const bool needs_columns = options_.partition_by || !destination.inference().layout()->schema->fields.empty();
    return round.must_replay || (round.bad_records > 0 && needs_columns);
  }

  bool IsWorthCommitting(const Round& round) {
    Destination& destination = reading_.destination();
    if (options_.overwrite && (round.was_interrupted() || !reading_.source().ended())) return false;
    if (!destination.Target()) {
      // There is no column yet. Dead letters wait for the first good record, if one can still come.
      held_records_ += round.records;
      return output_->has_letters() && (round.is_last || round.error);
    }
    return options_.overwrite || round.records > 0 || reading_.positions().HasMoved() ||
           (!round.error && destination.HasNewColumns());
  }

  bool Submit(const Round& round) {
    if (!IsWorthCommitting(round)) {
      if (!round.is_last) NoticeIfDropped();
      return true;
    }
    return committer_.Submit(Seal(round));
  }

  Checkpoint Seal(const Round& round) {
    Checkpoint checkpoint = reading_.destination().Seal();
    checkpoint.number = ++checkpoints_;
    checkpoint.records = round.records - round.bad_records;
    checkpoint.overwrites = options_.overwrite;
    checkpoint.advances = reading_.positions().TakeAdvances();
    checkpoint.topic_advances = reading_.positions().TakeTopicAdvances();
    output_->HandOver(checkpoint);
    held_records_ = 0;
    reading_.source().Mark(checkpoint.number);
    return checkpoint;
  }

  // An idle stream has no commit to tell it.
  void NoticeIfDropped() {
    try {
      table_.Refresh();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable) throw;
    }
  }

  // Nothing may be pending.
  bool Finish(const Round& round) {
    if (round.error && round.error_is_bad_record) {
      monitor_.bad_records = committer_.totals().bad_records + 1;
      Fail(ErrorKind::kInvalid, "{}. {}. Mend it, or {}, and run the command again", round.error->what(),
           options_.overwrite ? "The table is as it was" : "Every record before it is committed",
           options_.query ? "SET 'table.exec.on-error' = 'dead-letter'" : "give --on-error dead-letter");
    }
    if (round.error) throw Error(*round.error);
    const CommitTotals totals = committer_.totals();
    if (!table_.exists() && totals.commits == 0 && reading_.source().ended()) {
      Log(LogLevel::kNotice, Format("{} was not created: there is no record to take its columns from", table_.Label()));
    }
    if (const auto names = reading_.destination().inference().ValuelessColumns();
        !names.empty() && names.size() <= 20 && !options_.query) {
      Log(LogLevel::kNotice, Format("no value and so no column yet for: {}", Quote(Join(names, ", "))));
    }
    if (totals.bad_records > 0) {
      table_.Refresh();
      PublishLetters(table_, options_.stream);
    }
    if (round.is_complete) upkeep_.Finish();
    return round.is_complete;
  }

  // From the committer, as each commit lands.
  void Publish(const CommitTotals& totals, int64_t pending) {
    monitor_.pending_checkpoints = pending;
    monitor_.records = totals.records;
    monitor_.bad_records = totals.bad_records;
    monitor_.commits = totals.commits;
    monitor_.files = totals.files;
    monitor_.file_bytes = totals.file_bytes;
    monitor_.inserted = totals.changes.inserted;
    monitor_.updated = totals.changes.updated;
    monitor_.deleted = totals.changes.deleted;
    monitor_.outdated = totals.changes.outdated;
  }

  Table table_;
  const IngestOptions& options_;
  IngestMonitor& monitor_;
  StreamRun run_;
  std::atomic<Milliseconds> stopped_at_ = Milliseconds::max();
  Reading reading_;
  Committer committer_;
  StreamUpkeep upkeep_;
  std::unique_ptr<RoundOutput> output_;
  std::optional<Checkpoint> prepared_;
  bool lacks_columns_ = false;
  int64_t checkpoints_ = 0;
  int64_t held_records_ = 0;  // Read in earlier rounds, and not submitted.
  std::optional<int64_t> replay_records_;
  std::set<std::string> failed_retypes_;
};

}  // namespace

bool RunIngest(Table table, std::unique_ptr<Source> source, const IngestOptions& options, IngestMonitor& monitor,
               const std::function<void(const PositionBook&)>& on_start) {
  IngestRun run(std::move(table), std::move(source), options, monitor);
  if (on_start) on_start(run.positions());
  return run.Run();
}

std::unique_ptr<SteppedRun> OpenSteppedRun(Table table, std::unique_ptr<Source> source, const IngestOptions& options,
                                           IngestMonitor& monitor) {
  return std::make_unique<IngestRun>(std::move(table), std::move(source), options, monitor);
}

}  // namespace calve
