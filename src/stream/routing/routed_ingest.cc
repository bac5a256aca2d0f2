#include "stream/routing/routed_ingest.h"

#include <algorithm>
#include <limits>
#include <regex>
#include <utility>

#include "base/log.h"
#include "stream/commit/checkpoint_commit.h"
#include "stream/reading.h"
#include "stream/routing/router.h"
#include "stream/routing/shared_executor.h"
#include "stream/stream_upkeep.h"
#include "stream/table_source/table_positions.h"

namespace calve {
namespace {

constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

// How long after a request to stop the mark's commit is still tried.
constexpr Milliseconds kMarkGrace{4'000};

// One compacts, and the others expire snapshots, which is brief.
constexpr int kUpkeepThreads = 4;

std::regex CompileTopicPattern(const std::string& pattern) {
  try {
    return std::regex(pattern);
  } catch (const std::regex_error& error) {
    Fail(ErrorKind::kUsage, "--topic-pattern {} is not a regular expression: {}", Quote(pattern), error.what());
  }
}

// The first group of the pattern, or else the whole name.
std::string ValueOfTopic(const std::regex& pattern, const std::string& topic) {
  std::smatch match;
  return std::regex_match(topic, match, pattern) && match.size() > 1 && match[1].length() > 0 ? match.str(1) : topic;
}

void CheckRoutedOptions(const IngestOptions& options, const RoutingOptions& routing) {
  if (options.stream.empty() || !IsUtf8(options.stream)) Fail(ErrorKind::kUsage, "--stream needs a name");
  if (options.overwrite) Fail(ErrorKind::kUsage, "--mode overwrite is one commit, which cannot cover many tables");
  for (const std::string& source : options.sources) {
    if (IsTableSource(source)) Fail(ErrorKind::kUsage, "a table's changes cannot be routed");
    if (!routing.topic_pattern.empty() && (!IsKafkaUrl(source) || !ParseKafkaUrl(source).topic.empty())) {
      Fail(ErrorKind::kUsage, "with --topic-pattern, the source is kafka://HOST:PORT with no topic");
    }
  }
}

RetryPolicy MarkRetries(const Table& table, bool follow, const IngestMonitor& monitor) {
  auto gives_up = [&monitor, clock = table.runtime().clock, since = std::optional<Milliseconds>()] mutable {
    if (!since && monitor.stopping()) since = clock->Monotonic();
    return since && clock->Monotonic() - *since >= kMarkGrace;
  };
  return StreamRetryPolicy(table, follow, std::move(gives_up));
}

// Each checkpoint is read into the tables' feeds, written, committed to every table, and only then to the mark.
class RoutedRun {
 public:
  RoutedRun(const Table& mark_table, const std::shared_ptr<Storage>& source_storage, const IngestOptions& options,
            const RoutingOptions& routing, IngestMonitor& monitor)
      : options_(options),
        monitor_(monitor),
        pattern_(CompileTopicPattern(routing.topic_pattern)),
        source_(OpenSource(source_storage, SourceOptionsOf(mark_table, routing), mark_table.runtime())),
        mark_(mark_table, options.properties, options.stream, MarkRetries(mark_table, options.follow, monitor)),
        tables_(mark_, source_storage, options, routing.most_tables, monitor),
        router_(*source_, mark_, tables_,
                {.field = routing.field,
                 .value_of_topic = [this](const std::string& topic) { return ValueOfTopic(pattern_, topic); },
                 .format = options.format,
                 .on_error = options.on_error},
                monitor),
        upkeep_(mark_table, options, monitor) {
    source_->ReportTo(monitor);
  }

  bool Run() {
    std::optional<int64_t> good_records;
    while (true) {
      const RoutedRound round = router_.Read(NextPlan(std::exchange(good_records, {})));
      if (const std::optional<RoutedTables::Fault> fault = tables_.Prepare()) {
        if (fault->rank == 0) Stop(*fault);
        // No table may pass a bad record, or the file could not be mended. What precedes it is read again.
        good_records = fault->rank;
        router_.Rewind();
        continue;
      }
      if (round.records > 0 || mark_.has_news()) CommitRound(round);
      source_->NoteCommitted(checkpoints_);
      if (round.fault) Stop(*round.fault);
      if (round.is_last) break;
      tables_.PokeUpkeep();
      upkeep_.Poke();
    }
    if (!source_->ended()) return false;
    tables_.FinishUpkeep();
    upkeep_.Finish();
    return true;
  }

 private:
  SourceOptions SourceOptionsOf(const Table& mark_table, const RoutingOptions& routing) const {
    IngestOptions options = options_;
    options.table = mark_table.name();
    if (!routing.topic_pattern.empty()) {
      options.kafka.topic_filter = [this](const std::string& topic) { return std::regex_match(topic, pattern_); };
    }
    return SourceOptionsFor(options, mark_table);
  }

  // The records get a quarter of the memory.
  RoutingPlan NextPlan(std::optional<int64_t> records) const {
    if (!records && !monitor_.stopping()) records = options_.checkpoint_rows;
    return {.records = records.value_or(kNoLimit),
            .bytes = options_.memory_limit / 4,
            .deadline = mark_.table().runtime().clock->Monotonic() + options_.checkpoint_interval};
  }

  void CommitRound(const RoutedRound& round) {
    source_->Mark(++checkpoints_);
    monitor_.bad_records += mark_.Announce(round.routed > 0);
    int64_t routed = round.routed;
    tables_.RejectUnwritable([&](const Letter& letter) {
      mark_.Reject(letter);
      --routed;
    });
    tables_.Commit();
    const int64_t letters = mark_.Move(routed, tables_.counts());
    source_->Release(checkpoints_);
    ++monitor_.commits;
    monitor_.bad_records += letters;
    monitor_.records_read += round.records - routed;
  }

  [[noreturn]] void Stop(const RoutedTables::Fault& fault) {
    if (!fault.is_bad_record) throw Error(fault.error);
    ++monitor_.bad_records;
    Fail(ErrorKind::kInvalid,
         "{}. Every record before it is committed. Mend it, or give --on-error dead-letter, and run the command again",
         fault.error.what());
  }

  const IngestOptions& options_;
  IngestMonitor& monitor_;
  std::regex pattern_;
  std::unique_ptr<Source> source_;
  LowWaterMark mark_;
  RoutedTables tables_;
  Router router_;
  StreamUpkeep upkeep_;
  int64_t checkpoints_ = 0;
};

}  // namespace

bool IngestRouted(const std::shared_ptr<Catalog>& catalog, const std::shared_ptr<Storage>& source_storage,
                  const IngestOptions& options, const RoutingOptions& routing, const Runtime& runtime,
                  IngestMonitor& monitor) {
  CheckRoutedOptions(options, routing);
  Runtime shared = runtime;
  shared.executor = ShareThreadsOf(runtime.executor, runtime.executor->concurrency() - 1);
  IngestOptions common = options;
  common.upkeep_executor = ShareThreadsOf(runtime.executor, kUpkeepThreads);
  common.upkeep_gate = std::make_shared<UpkeepGate>();
  const Table mark = Table::LoadOrPlan(catalog, NameTemplate(options.table).MarkTable(), shared);
  RoutedRun run(mark, source_storage, common, routing, monitor);
  monitor.started = true;
  Log(LogLevel::kNotice, Format("Catalog:  {}", catalog->Describe()));
  Log(LogLevel::kNotice, Format("Stream:   {} {} in {}", options.stream,
                                mark.exists() ? "resumes from its mark" : "will keep its mark", mark.Label()));
  return run.Run();
}

}  // namespace calve
