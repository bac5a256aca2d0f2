// The committer under faults that the program cannot be made to meet from outside.
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "catalog/catalog_fixture.h"
#include "catalog/scripted_catalog.h"
#include "stream/commit/committer.h"
#include "stream/ingest.h"
#include "table/scan.h"
#include "table/write/data_files.h"

namespace calve {
namespace {

// Tells `hook` of each file that is opened, and of each that is about to be closed.
class HookedStorage final : public Storage {
 public:
  using Hook = std::function<void(std::string_view action, const std::string& location)>;

  explicit HookedStorage(Hook hook) : hook_(std::move(hook)) {}

  std::unique_ptr<InputFile> Open(const FileRef& file) override {
    hook_("open", file.location);
    return real_->Open(file);
  }
  std::unique_ptr<OutputFile> Create(const std::string& location) override {
    return std::make_unique<File>(real_->Create(location), hook_);
  }
  bool CreateIfAbsent(const std::string& location, std::string_view bytes) override {
    return real_->CreateIfAbsent(location, bytes);
  }
  void Replace(const std::string& location, std::string_view bytes) override { real_->Replace(location, bytes); }
  std::optional<FileInfo> Stat(const std::string& location) override { return real_->Stat(location); }
  std::vector<FileInfo> List(const std::string& folder) override { return real_->List(folder); }
  void Delete(std::span<const std::string> locations) override { real_->Delete(locations); }
  void CreateFolder(const std::string& folder) override { real_->CreateFolder(folder); }
  void DeleteEmptyFolders(const std::string& folder) override { real_->DeleteEmptyFolders(folder); }
  std::string Canonical(const std::string& location) override { return real_->Canonical(location); }

 private:
  class File final : public OutputFile {
   public:
    File(std::unique_ptr<OutputFile> real, Hook hook) : real_(std::move(real)), hook_(std::move(hook)) {}
    const std::string& location() const override { return real_->location(); }
    int64_t position() const override { return real_->position(); }
    void Write(std::string_view bytes) override { real_->Write(bytes); }
    void Close() override {
      hook_("close", location());
      real_->Close();
    }

   private:
    std::unique_ptr<OutputFile> real_;
    Hook hook_;
  };

  Hook hook_;
  std::shared_ptr<Storage> real_ = LocalStorage();
};

class HookedCatalog final : public ForwardingCatalog {
 public:
  HookedCatalog(std::shared_ptr<Catalog> real, HookedStorage::Hook hook)
      : ForwardingCatalog(std::move(real)), storage_(std::make_shared<HookedStorage>(std::move(hook))) {}

  std::optional<TableVersion> Load(const TableName& name, const TableVersion* /*known*/) override {
    std::optional<TableVersion> table = real()->Load(name, nullptr);
    if (table) table->storage = storage_;
    return table;
  }
  CommitResult Commit(const TableName& name, const CommitRequest& request, const TableVersion* /*known*/) override {
    CommitResult result = real()->Commit(name, request, nullptr);
    result.table.storage = storage_;
    return result;
  }

 private:
  std::shared_ptr<Storage> storage_;
};

class CommitFaults : public CatalogFixture {
 protected:
  using Send = ScriptedCatalog::Send;
  using Values = std::multimap<int64_t, int64_t>;

  // A line for each pair of id and value.
  IngestOptions Job(const std::string& name, const std::vector<std::pair<int, int>>& rows, bool keyed) const {
    std::string text;
    for (const auto& [id, value] : rows) text += Format("{{\"id\": {}, \"n\": {}}}\n", id, value);
    disk->Replace(JoinLocation(warehouse, name), text);
    return {.sources = {JoinLocation(warehouse, name)},
            .table = events,
            .properties = {{"calve.compaction.enabled", "false"}, {"calve.statistics.enabled", "false"}},
            .key = keyed ? std::vector<std::string>{"id"} : std::vector<std::string>(),
            .checkpoint_rows = 2};
  }

  std::optional<ErrorKind> Run(const std::shared_ptr<Catalog>& catalog, const IngestOptions& options) const {
    IngestMonitor monitor;
    return FailureOf([&] { Ingest(catalog, disk, options, runtime, monitor); });
  }

  std::shared_ptr<Catalog> Scripted(std::deque<ScriptedCatalog::Step> steps) const {
    const auto scripted = std::make_shared<ScriptedCatalog>(real);
    scripted->Script(std::move(steps));
    return scripted;
  }

  Values Rows() const {
    Values values;
    Scan(Table::Load(real, events, runtime), {.columns = {"id", "n"}}).Read([&](const Batch& rows) {
      for (int64_t row = 0; row < rows->num_rows(); ++row) {
        values.emplace(std::get<int64_t>(ValueAt(*rows->column(0), row)),
                       std::get<int64_t>(ValueAt(*rows->column(1), row)));
      }
    });
    return values;
  }

  // Has one row whose columns are all `number`, and takes a file from the line before that to it.
  Checkpoint CheckpointOf(int64_t number) const {
    const Table table = Table::Load(real, events, runtime);
    const Schema& schema = table.metadata().schema();
    const auto cell = ConstantColumn(Primitive(TypeId::kLong), number, 1);
    const Batch row = arrow::RecordBatch::Make(ToArrowSchema(schema), 1, {cell, cell});
    return {.number = number,
            .records = 1,
            .files = WriteDataFiles(table, schema, {&row, 1}),
            .advances = {{.before = {.location = "file", .lines = number - 1},
                          .after = {.location = "file", .lines = number}}},
            .table = {.schema = schema}};
  }

  Committer CommitterOf(const std::string& run_id, std::shared_ptr<Catalog> catalog = nullptr) const {
    return {Table::Load(catalog ? catalog : real, events, runtime),
            {.run = {.stream = "default", .run_id = run_id},
             .retry = {.retries = INT64_MAX, .min_wait = Milliseconds(1), .max_wait = Milliseconds(1)},
             .pending_folder = warehouse + "/pending",
             .patience = Milliseconds(0)}};
  }

  std::shared_ptr<Catalog> real = Open("sql");
};

class KeyedOrNot : public CommitFaults, public testing::WithParamInterface<bool> {
 protected:
  KeyedOrNot() { EXPECT_EQ(Run(real, Job("first", {{1, 0}, {2, 0}}, GetParam())), std::nullopt); }

  IngestOptions job = Job("second", {{1, 1}, {3, 1}, {1, 2}}, GetParam());
  Values expected = GetParam() ? Values{{1, 2}, {2, 0}, {3, 1}} : Values{{1, 0}, {1, 1}, {1, 2}, {2, 0}, {3, 1}};
};
INSTANTIATE_TEST_SUITE_P(Streams, KeyedOrNot, testing::Bool());

TEST_P(KeyedOrNot, ARestartAfterALostReplyDoublesNothing) {
  const auto crash = [](const Send& send) -> CommitResult {
    EXPECT_EQ(send().outcome, Outcome::kApplied);
    throw std::runtime_error("the process ends here");
  };
  EXPECT_THROW(Run(Scripted({crash}), job), std::runtime_error);
  EXPECT_EQ(Run(real, job), std::nullopt);
  EXPECT_EQ(Rows(), expected);
}

TEST_P(KeyedOrNot, ARequestThatLandsDuringItsRetryKeepsItsFiles) {
  Send delayed;
  const auto time_out = [&](const Send& send) {
    delayed = send;
    return CommitResult{.outcome = Outcome::kUnknown};
  };
  const auto overtaken = [&](const Send& send) {
    EXPECT_EQ(delayed().outcome, Outcome::kApplied);
    return send();
  };
  EXPECT_EQ(Run(Scripted({time_out, overtaken}), job), std::nullopt);
  EXPECT_EQ(Rows(), expected);
}

TEST_P(KeyedOrNot, AFileThatFailsToCloseIsInNoCommit) {
  for (int failing = 0;; ++failing) {
    std::atomic<int> closed = 0;
    const auto hook = [&](std::string_view action, const std::string& location) {
      if (action == "close" && location.ends_with(".parquet") && closed++ == failing) Fail(ErrorKind::kIo, "no upload");
    };
    const std::optional<ErrorKind> failure = Run(std::make_shared<HookedCatalog>(real, hook), job);
    EXPECT_EQ(failure.has_value(), closed > failing);
    EXPECT_GE(Rows().size(), 2U);  // Every file that it names can be read.
    if (!failure) break;
  }
  EXPECT_EQ(Rows(), expected);
}

TEST_F(CommitFaults, AKeyedCommitThatLosesARaceReplacesTheWinnersRows) {
  ASSERT_EQ(Run(real, Job("first", {{1, 0}, {2, 0}, {3, 0}}, true)), std::nullopt);
  const auto lose_race = [&](const Send& send) {
    EXPECT_EQ(Run(real, Job("rival", {{1, 7}, {4, 7}, {2, 7}}, true)), std::nullopt);
    return send();
  };
  EXPECT_EQ(Run(Scripted({lose_race}), Job("second", {{1, 1}, {4, 1}, {3, 1}}, true)), std::nullopt);
  EXPECT_EQ(Rows(), (Values{{1, 1}, {2, 7}, {3, 1}, {4, 1}}));
}

TEST_F(CommitFaults, TheIndexIsBuiltOverAFaultAndSaysSoMeanwhile) {
  ASSERT_EQ(Run(real, Job("first", {{1, 0}, {2, 0}, {3, 0}, {4, 0}}, true)), std::nullopt);
  IngestMonitor monitor;
  std::atomic<int> opened = 0;
  std::atomic<int> announced = 0;
  const auto hook = [&](std::string_view action, const std::string& location) {
    if (action != "open" || !location.ends_with(".parquet")) return;
    announced += monitor.rebuilding_index ? 1 : 0;
    if (++opened == 2) Fail(ErrorKind::kUnavailable, "storage is away");
  };
  Ingest(std::make_shared<HookedCatalog>(real, hook), disk, Job("second", {{1, 1}, {4, 1}}, true), runtime, monitor);
  EXPECT_EQ(Rows(), (Values{{1, 1}, {2, 0}, {3, 0}, {4, 1}}));
  EXPECT_EQ(opened, 3);
  EXPECT_EQ(announced, 3);
  EXPECT_FALSE(monitor.rebuilding_index);
}

TEST_F(CommitFaults, AStopEndsTheBuildingOfTheIndex) {
  constexpr int kFiles = 20;
  std::vector<std::pair<int, int>> rows;
  rows.reserve(2 * kFiles);
  for (int id = 0; id < 2 * kFiles; ++id) rows.emplace_back(id, 0);
  ASSERT_EQ(Run(real, Job("first", rows, true)), std::nullopt);
  std::atomic<int> opened = 0;
  std::atomic<bool> is_stopped = false;
  const auto hook = [&](std::string_view action, const std::string& location) {
    if (action != "open" || !location.ends_with(".parquet")) return;
    ++opened;
    is_stopped = true;
  };
  const Table table = Table::Load(std::make_shared<HookedCatalog>(real, hook), events, runtime);
  KeyedCommits({.memory_limit = 1 << 30}).Prepare(table, {1}, 0, [&] { return is_stopped.load(); });
  EXPECT_GE(opened, 1);
  EXPECT_LE(opened, runtime.executor->concurrency());
}

TEST_F(CommitFaults, ACheckpointThatComesTwiceIsCommittedOnce) {
  ASSERT_EQ(Run(real, Job("first", {{0, 0}}, false)), std::nullopt);
  const Checkpoint first = CheckpointOf(1);
  Committer one = CommitterOf("run");
  Committer other = CommitterOf("run");
  ASSERT_TRUE(one.Submit(first) && one.Submit(first) && one.Submit(CheckpointOf(2)) && one.Drain());
  ASSERT_TRUE(other.Submit(first) && other.Submit(CheckpointOf(3)) && other.Drain());
  EXPECT_EQ(Rows(), (Values{{0, 0}, {1, 1}, {2, 2}, {3, 3}}));
  EXPECT_EQ(one.totals().records, 2);
}

TEST_F(CommitFaults, ACheckpointThatBeginsBehindTheTableIsRefused) {
  ASSERT_EQ(Run(real, Job("first", {{0, 0}}, false)), std::nullopt);
  Committer earlier = CommitterOf("earlier");
  ASSERT_TRUE(earlier.Submit(CheckpointOf(1)) && earlier.Submit(CheckpointOf(2)) && earlier.Drain());
  Committer restored = CommitterOf("restored");
  const auto go_on = [&] { EXPECT_FALSE(restored.Submit(CheckpointOf(2)) && restored.Drain()); };
  EXPECT_EQ(FailureOf(go_on), ErrorKind::kConflict);
  EXPECT_EQ(Rows(), (Values{{0, 0}, {1, 1}, {2, 2}}));
}

TEST_F(CommitFaults, AnOutageBoundsWhatWaitsAndLosesNothing) {
  constexpr int64_t kCheckpoints = 24;
  ASSERT_EQ(Run(real, Job("first", {{0, 0}}, false)), std::nullopt);
  const auto most_pending = static_cast<int64_t>(Committer::Options().most_pending);
  std::atomic<int64_t> submitted = 0;
  const auto stall = [&](const Send& /*send*/) -> CommitResult {
    while (submitted <= most_pending) runtime.clock->Sleep(Milliseconds(5));
    runtime.clock->Sleep(Milliseconds(100));  // For one more to get in, if it could.
    EXPECT_EQ(submitted, most_pending + 1);
    EXPECT_GE(std::ssize(disk->List(warehouse + "/pending")), 2 * (most_pending - 1));
    Fail(ErrorKind::kUnavailable, "the catalog is down");
  };
  Committer committer = CommitterOf("run", Scripted({stall}));
  for (; submitted < kCheckpoints; ++submitted) ASSERT_TRUE(committer.Submit(CheckpointOf(submitted + 1)));
  ASSERT_TRUE(committer.Drain());
  EXPECT_EQ(std::ssize(Rows()), kCheckpoints + 1);
  EXPECT_TRUE(disk->List(warehouse + "/pending").empty());
}

}  // namespace
}  // namespace calve
