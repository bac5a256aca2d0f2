#include "simulation/scenario.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "maintenance/check/check.h"
#include "maintenance/upkeep/maintain.h"
#include "simulation/model.h"
#include "table/update_where.h"

namespace calve::simulation {
namespace {

using std::chrono::hours;

class Scenario {
 public:
  explicit Scenario(const Schedule& schedule)
      : world_(schedule),
        dice_(world_.dice()),
        is_short_(schedule.only || !dice_.OneIn(12)),
        workload_(static_cast<Workload>(dice_.Below(3))),
        options_(ChooseOptions()),
        model_(world_, workload_, workload_ == Workload::kUpsert && !options_.equality_deletes,
               options_.on_error == OnError::kDeadLetter),
        files_(is_short_        ? 1
               : dice_.OneIn(3) ? 7
                                : 2),
        old_sink_(SetLogSink([this](LogLevel /*level*/, std::string_view line) { world_.Say(line); })) {}

  ~Scenario() { SetLogSink(std::move(old_sink_)); }
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;

  Trace Run() {
    for (int round = is_short_ ? 1 : dice_.Between(1, 3); round > 0 && IsWell(); --round) {
      RunUnderFaults();
      // No process runs now, so none can be overtaken by the removal of orphans.
      if (dice_.OneIn(2)) world_.scheduler().Advance(dice_.OneIn(2) ? hours(7) : hours(100));
    }
    if (IsWell()) Finish();
    return world_.trace();
  }

 private:
  bool IsWell() const { return world_.trace().failures.empty(); }

  IngestOptions ChooseOptions() {
    IngestOptions options{.table = {.space = {"db"}, .name = "t"},
                          .schema = "id BIGINT, version BIGINT, part BIGINT, note STRING",
                          .checkpoint_rows = dice_.Between(2, is_short_ ? 3 : 5)};
    if (dice_.OneIn(3)) options.partition_by = "part";
    if (dice_.OneIn(4)) options.on_error = OnError::kDeadLetter;
    if (dice_.OneIn(3)) options.chunk_bytes = 200;
    options.properties = {{"format-version", dice_.OneIn(2) ? "2" : "3"},
                          {"write.parquet.compression-codec", "uncompressed"},
                          {"write.update.mode", dice_.OneIn(2) ? "copy-on-write" : "merge-on-read"}};
    // So that a few commits bring about what thousands would.
    options.properties.merge(Properties{{"history.expire.min-snapshots-to-keep", std::to_string(dice_.Between(1, 4))},
                                        {"history.expire.max-snapshot-age-ms", "1"},
                                        {"calve.history.hourly-tags", dice_.OneIn(3) ? "1" : "0"},
                                        {"calve.history.daily-tags", "0"},
                                        {"calve.compaction.min-input-files", "2"},
                                        {"calve.upkeep.enabled", dice_.OneIn(4) ? "false" : "true"},
                                        {"commit.manifest.min-count-to-merge", std::to_string(dice_.Between(2, 6))},
                                        {"write.metadata.previous-versions-max", dice_.OneIn(2) ? "2" : "20"}});
    if (workload_ == Workload::kAppend) return options;
    options.format.kind = FormatKind::kDebezium;
    options.key = {"id"};
    if (workload_ == Workload::kOrdered) options.order_by = "version";
    options.equality_deletes = workload_ == Workload::kUpsert && dice_.OneIn(4);
    return options;
  }

  void LaunchStream(const std::string& stream) {
    IngestOptions options = options_;
    options.stream = stream;
    options.sources = {Model::FolderOf(stream)};
    world_.Launch(stream, [options](Process& self) {
      Ingest(self.catalog(), self.storage(), options, self.runtime(), self.monitor());
    });
  }

  // Runs `work` once the table exists, if it soon does.
  void LaunchOnTable(std::string name, std::function<void(Table&)> work) {
    const Milliseconds delay(dice_.Between(30, is_short_ ? 120 : 400));
    world_.Launch(std::move(name), [this, delay, work = std::move(work)](Process& self) {
      self.runtime().clock->Sleep(delay);
      Table table = Table::LoadOrPlan(self.catalog(), options_.table, self.runtime());
      if (table.exists()) work(table);
    });
  }

  void LaunchSecondStream() {
    model_.Write("second", 0, dice_.Between(1, 5));
    has_second_stream_ = true;
    LaunchStream("second");
  }

  void LaunchMaintenance() {
    MaintainOptions options;
    options.compaction.rewrite_all = dice_.OneIn(2);
    if (dice_.OneIn(4)) options.compaction.sort_order = "id";
    LaunchOnTable("maintain", [this, options](Table& table) {
      Maintain(table, options, [this](const StepReport& report) { world_.Say(report.summary); });
    });
  }

  // These change no row's values, so the model need not know whether they landed.
  void LaunchOtherWriter() {
    switch (dice_.Below(4)) {
      case 0:
        LaunchSecondStream();
        break;
      case 1:
        LaunchOnTable("update", [part = dice_.Below(2)](Table& table) {
          Commit(table, UpdateWhere(ParsePredicate(Format("part = {}", part), table.metadata().schema()),
                                    [](const Batch& rows, const Schema& /*schema*/) { return rows; }));
        });
        break;
      default:
        LaunchMaintenance();
        break;
    }
  }

  // A reader that began before files were replaced and expired must still get its snapshot.
  void LaunchSlowReader() {
    LaunchOnTable("reader", [this](Table& table) {
      table.runtime().clock->Sleep(hours(1));
      model_.CheckRows(table);
    });
  }

  void RunUnderFaults() {
    for (int file = 0; file < files_; ++file) {
      model_.Write("first", file, files_ > 2 ? dice_.Between(1, 2) : dice_.Between(3, is_short_ ? 6 : 12));
    }
    world_.BeginFaults([this] { LaunchOtherWriter(); });
    LaunchStream("first");
    if (dice_.OneIn(8)) LaunchStream("first");
    if (dice_.OneIn(is_short_ ? 4 : 2)) LaunchOtherWriter();
    if (!is_short_ && dice_.OneIn(2)) LaunchMaintenance();
    if (dice_.OneIn(6)) LaunchSlowReader();
    world_.Settle();
    world_.EndFaults();
    Observe([this](const Table& table) { model_.CheckRows(table); });
  }

  // With no fault and no rival, the same commands must load the rest.
  void Finish() {
    LaunchStream("first");
    world_.Settle();
    if (has_second_stream_) LaunchStream("second");
    world_.Settle();
    Observe([this](const Table& table) {
      model_.CheckAllIsLoaded(table);
      model_.CheckRows(table);
      model_.CheckDeadLetters(table.Sibling({.space = {"db"}, .name = "t_dead_letters"}));
      for (const Finding& finding : CheckTable(table).findings) {
        if (finding.is_damage) world_.NoteFailure(Format("{}: {}: {}", finding.rule, finding.file, finding.detail));
      }
    });
  }

  void Observe(const std::function<void(const Table&)>& check) {
    const Process observer(world_, "observer");
    try {
      const Table table = Table::LoadOrPlan(observer.catalog(), options_.table, observer.runtime());
      if ((table.exists() ? table.metadata().last_sequence_number : 0) < world_.acknowledged(options_.table)) {
        world_.NoteFailure("an acknowledged commit is lost");
      }
      check(table);
    } catch (const Error& error) {
      world_.NoteFailure(Format("the table cannot be read: {}", error.what()));
    }
  }

  World world_;
  Dice& dice_;
  bool is_short_;
  Workload workload_;
  IngestOptions options_;
  Model model_;
  int files_;
  bool has_second_stream_ = false;
  LogSink old_sink_;
};

}  // namespace

Trace Simulate(const Schedule& schedule) { return Scenario(schedule).Run(); }

}  // namespace calve::simulation
