#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <limits>
#include <mutex>
#include <thread>

#include "base/log.h"
#include "cli/command.h"
#include "cli/kafka_flags.h"
#include "cli/print.h"
#include "cli/stop_signals.h"
#include "stream/publish/debezium_events.h"
#include "stream/publish/publish_changes.h"
#include "table/changelog/consumer_tags.h"

namespace calve {
namespace {

enum class ChangesForm : uint8_t { kTable, kJson, kDebezium };

struct ChangesFlags {
  std::string table;
  DeliveryOptions options;
  ChangesForm form = ChangesForm::kTable;
  std::optional<std::string> publish;
  KafkaSettings kafka;
  bool lists_consumers = false;
  std::optional<std::string> forget;
};

class PrintedChanges final : public ChangeSink {
 public:
  PrintedChanges(Table table, const ChangesFlags& flags)
      : table_(std::move(table)), form_(flags.form), syncs_(!flags.options.consumer.empty()) {}

  void Write(const ChangeBatch& batch) override {
    if (batch.size() == 0) return;
    is_flushed_ = false;
    if (form_ == ChangesForm::kDebezium) {
      PrintEvents(batch);
      return;
    }
    if (batch.schema != schema_) FinishWriter();
    schema_ = batch.schema;
    const OutputForm form = form_ == ChangesForm::kJson ? OutputForm::kJson : OutputForm::kTable;
    if (!writer_) writer_ = PrintBatches(form, ChangelogSchema(*schema_));
    writer_->Write(batch.Labelled());
  }

  void Flush() override {
    if (std::exchange(is_flushed_, true)) return;
    FinishWriter();
    // Pipes and terminals cannot be synced.
    if (syncs_ && fdatasync(STDOUT_FILENO) != 0 && errno != EINVAL && errno != EROFS) {
      FailWithErrno(errno, "sync", "standard output");
    }
  }

 private:
  void FinishWriter() {
    if (const auto writer = std::exchange(writer_, nullptr)) writer->Finish();
  }

  void PrintEvents(const ChangeBatch& batch) const {
    std::string text;
    ForEachDebeziumEvent(table_, batch, [&](const DebeziumEvent& event) {
      text.append(event.value).append(1, '\n');
      if (text.size() < (256 << 10) && event.end < batch.size()) return;
      Print(text);
      text.clear();
    });
  }

  Table table_;
  ChangesForm form_;
  bool syncs_;
  bool is_flushed_ = true;
  std::shared_ptr<const Schema> schema_;
  std::unique_ptr<RowWriter> writer_;
};

int StatusAfterStop(const DeliveryOptions& options) { return options.follow ? 0 : 128 + StopSignals::received(); }

// A reader that has stalled, or a silent broker, must not keep the process past a signal. Ending it is safe anywhere.
std::jthread EndSoonAfterStop(const DeliveryOptions& options) {
  return std::jthread([&options](const std::stop_token& done) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    const auto wait = [&](Milliseconds time) {
      return never.wait_for(lock, done, time, [&] { return done.stop_requested(); });
    };
    while (!options.stopping()) {
      if (wait(Milliseconds(200))) return;
    }
    if (!wait(Milliseconds(22'000))) _exit(StatusAfterStop(options));
  });
}

void PrintConsumers(const Table& table, ChangesForm form) {
  if (form == ChangesForm::kDebezium) Fail(ErrorKind::kUsage, "--list-consumers takes --output table or json");
  std::vector<ResultRow> rows;
  for (const ConsumerStatus& consumer : ListConsumers(table.metadata())) {
    const Snapshot* snapshot = table.metadata().FindSnapshot(consumer.snapshot_id);
    rows.push_back({{"consumer", consumer.name},
                    {"snapshot_id", consumer.snapshot_id},
                    {"committed_at", snapshot != nullptr ? ResultRow(TimeText(snapshot->timestamp_ms)) : ResultRow()},
                    {"commits_behind", consumer.commits_behind ? ResultRow(*consumer.commits_behind) : ResultRow()},
                    {"position", consumer.is_elsewhere ? "elsewhere" : "tag"}});
  }
  PrintRows(form == ChangesForm::kJson ? OutputForm::kJson : OutputForm::kTable,
            {"consumer", "snapshot_id", "committed_at", "commits_behind", "position"}, rows);
}

void RunForgetConsumer(Table table, const std::string& name) {
  if (!ForgetConsumer(table, name)) {
    Fail(ErrorKind::kNotFound, "{} has no consumer {}. `calve changes {} --list-consumers` shows its consumers",
         table.Label(), Quote(name), ShellWord(table.Label()));
  }
  Log(LogLevel::kNotice, Format("forgot consumer {} of {}", Quote(name), table.Label()));
}

void RunChanges(Context& context, const ChangesFlags& flags) {
  const Table table = context.OpenTable(flags.table);
  DeliveryOptions options = flags.options;
  if (table.name().name.empty() && (options.follow || !options.consumer.empty() || flags.publish || flags.forget)) {
    Fail(ErrorKind::kUsage, "following, publishing and consumers need the table's name in a catalog, not its path");
  }
  std::atomic<bool> stop = false;
  const StopSignals signals(stop);
  options.stopping = [&] { return stop.load(); };
  const std::jthread deadline = EndSoonAfterStop(options);
  bool is_finished = true;
  if (flags.lists_consumers) {
    PrintConsumers(table, flags.form);
  } else if (flags.forget) {
    RunForgetConsumer(table, *flags.forget);
  } else if (flags.publish) {
    const PublishResult result = PublishChanges(table, *flags.publish, flags.kafka, options);
    Log(LogLevel::kNotice, Format("Published {}", Plural(result.changes, "change")));
    is_finished = result.is_finished;
  } else {
    PrintedChanges sink(table, flags);
    is_finished = DeliverChanges(table, sink, options);
  }
  if (!is_finished) context.exit_status = StatusAfterStop(options);
}

void AddChangeRangeFlags(CLI::App& command, DeliveryOptions& options) {
  const auto add_snapshot = [&](const char* name, std::optional<SnapshotId>& id, const char* help) {
    using Range = std::numeric_limits<int64_t>;
    return AddNumberFlag(
               command, name, Range::min(), Range::max(), [&id](int64_t number) { id = number; }, help)
        ->type_name("SNAPSHOT");
  };
  add_snapshot("--from", options.from, "Start after this snapshot (default: from the empty table)");
  CLI::Option* to = add_snapshot("--to", options.changes.to, "End with this snapshot (default: the current one)");
  command.add_flag("--follow", options.follow, "Keep running, and give the changes of new commits")->excludes(to);
  const auto set_consumer = [&](const std::string& name) {
    CheckConsumerName(name);
    options.consumer = name;
  };
  command.add_option_function<std::string>("--consumer", set_consumer, "Go on from where this name last stopped")
      ->type_name("NAME");
}

}  // namespace

void AddChangesCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(program, "changes", "Print or publish a table's inserts, updates and deletes",
                                 {"calve changes demo.orders --from 4182736451 --output json",
                                  "calve changes demo.orders --follow --consumer audit --output debezium",
                                  "calve changes demo.orders --follow --publish kafka://localhost:9092/orders",
                                  "calve changes demo.orders --list-consumers"});
  const auto flags = std::make_shared<ChangesFlags>();
  AddTableOrPath(command, flags->table);
  AddChangeRangeFlags(command, flags->options);
  AddChoiceFlag(command, "--output", flags->form,
                {{"table", ChangesForm::kTable}, {"json", ChangesForm::kJson}, {"debezium", ChangesForm::kDebezium}},
                "The form of the changes (default: table)");
  command.add_option("--publish", flags->publish, "Write Debezium messages to this topic, each exactly once")
      ->type_name("kafka://HOST:PORT/TOPIC")
      ->excludes("--output");
  AddKafkaSettingsFlag(command, flags->kafka);
  command.get_option("--kafka")->needs("--publish");
  SpillOptions& spill = flags->options.changes.spill;
  AddMemoryFlags(command, [&](int64_t bytes) { spill.memory_limit = bytes / 4; }, spill.folder);
  CLI::Option* list = command.add_flag("--list-consumers", flags->lists_consumers, "Show the consumers instead");
  command.add_option("--forget-consumer", flags->forget, "Remove a consumer's tags, so that its snapshot can expire")
      ->type_name("NAME")
      ->excludes(list, "--from", "--to", "--follow", "--consumer", "--publish");
  list->excludes("--from", "--to", "--follow", "--consumer", "--publish");
  command.callback([flags, &context] { RunChanges(context, *flags); });
}

}  // namespace calve
