// What only a catalog that misbehaves on cue can show. The rest of ingest is tested through the program.
#include "stream/ingest.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <numeric>

#include "catalog/catalog_fixture.h"
#include "catalog/scripted_catalog.h"
#include "table/scan.h"

namespace calve {
namespace {

class IngestUnderFaults : public CatalogFixture {
 protected:
  using Send = ScriptedCatalog::Send;
  using Step = ScriptedCatalog::Step;

  static constexpr int kLines = 50;

  // Every tenth line is bad. Checkpoints after the first add a column.
  IngestUnderFaults() {
    std::string text;
    for (int id = 0; id < kLines; ++id)
      text += id % 10 == 9 ? "bad\n" : Format("{{\"id\": {}, \"c{}\": 1}}\n", id, id / 10);
    disk->WriteFile(source, text);
  }

  std::optional<ErrorKind> Run(std::deque<Step> steps) const {
    const auto scripted = std::make_shared<ScriptedCatalog>(real);
    scripted->Script(std::move(steps));
    IngestMonitor monitor;
    const IngestOptions options{
        .sources = {source}, .table = events, .on_error = OnError::kDeadLetter, .checkpoint_rows = 10};
    const auto failure = FailureOf([&] { Ingest(scripted, disk, options, runtime, monitor); });
    EXPECT_TRUE(scripted->is_done());
    return failure;
  }

  std::vector<int64_t> Column(const TableName& name, const std::string& column) const {
    std::vector<int64_t> values;
    Scan(Table::Load(real, name, runtime), {.columns = {column}}).Read([&](const Batch& rows) {
      for (int64_t row = 0; row < rows->num_rows(); ++row)
        values.push_back(std::get<int64_t>(ValueAt(*rows->column(0), row)));
    });
    return values;
  }

  void ExpectEachLineOnce() const {
    std::vector<int64_t> seen = Column(events, "id");
    for (const int64_t line : Column({.space = events.space, .name = "events_dead_letters"}, "line"))
      seen.push_back(line - 1);
    std::ranges::sort(seen);
    std::vector<int64_t> all(kLines);
    std::ranges::iota(all, 0);
    EXPECT_EQ(seen, all);
  }

  int CountFiles(std::string_view folder_name) const {
    const auto is_in_folder = [&](const auto& entry) { return entry.path().parent_path().filename() == folder_name; };
    return static_cast<int>(
        std::ranges::count_if(std::filesystem::recursive_directory_iterator(warehouse), is_in_folder));
  }

  // The swaps alternate between the table and its dead-letter table.
  static std::deque<Step> AtSwap(int index, Step fault) {
    std::deque<Step> steps(index, [](const Send& send) { return send(); });
    steps.push_back(std::move(fault));
    return steps;
  }

  std::shared_ptr<Catalog> real = Open("sql");
  std::string source = warehouse + "/in.jsonl";
};

class IngestAtEachSwap : public IngestUnderFaults, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Swaps, IngestAtEachSwap, testing::Values(0, 1, 2, 3, 8, 9));

TEST_P(IngestAtEachSwap, ALostReplyDoublesNothing) {
  const auto lose_reply = [](const Send& send) {
    send();
    return CommitResult{.outcome = Outcome::kUnknown};
  };
  EXPECT_EQ(Run(AtSwap(GetParam(), lose_reply)), std::nullopt);
  ExpectEachLineOnce();
}

TEST_P(IngestAtEachSwap, ARequestThatLandsLateDoublesNothing) {
  Send delayed;
  std::deque<Step> steps = AtSwap(GetParam(), [&](const Send& send) {
    delayed = send;
    return CommitResult{.outcome = Outcome::kUnknown};
  });
  steps.emplace_back([&](const Send& send) {
    EXPECT_EQ(delayed().outcome, Outcome::kApplied);
    return send();
  });
  EXPECT_EQ(Run(std::move(steps)), std::nullopt);
  ExpectEachLineOnce();
}

TEST_P(IngestAtEachSwap, ARunAfterAFailureLosesNothing) {
  const Step refuse = [](const Send& /*send*/) -> CommitResult { Fail(ErrorKind::kIo, "the disk is full"); };
  // A failure to publish dead letters is mended by the run itself.
  EXPECT_EQ(Run(AtSwap(GetParam(), refuse)), GetParam() % 2 == 0 ? std::optional(ErrorKind::kIo) : std::nullopt);
  EXPECT_EQ(Run({}), std::nullopt);
  ExpectEachLineOnce();
  EXPECT_EQ(CountFiles("data"), 10);
  EXPECT_EQ(CountFiles("dead-letters"), 0);
}

TEST_F(IngestUnderFaults, CheckpointsWaitOnStorageDuringAnOutage) {
  const auto stall = [&](const Send& /*send*/) -> CommitResult {
    while (CountFiles("pending") < 4) runtime.clock->Sleep(Milliseconds(10));
    Fail(ErrorKind::kUnavailable, "the catalog is down");
  };
  EXPECT_EQ(Run({stall}), std::nullopt);
  ExpectEachLineOnce();
  EXPECT_EQ(CountFiles("pending"), 0);
}

}  // namespace
}  // namespace calve
