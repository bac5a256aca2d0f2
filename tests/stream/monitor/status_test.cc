#include "stream/monitor/status.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "storage/local_storage.h"

namespace calve {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class SteppedClock final : public Clock {
 public:
  int64_t WallMillis() override { return now_.count(); }
  Milliseconds Monotonic() override { return now_; }
  void Sleep(Milliseconds duration) override { now_ += duration; }

 private:
  Milliseconds now_{};
};

struct IngestStatusTest : testing::Test {
  Runtime runtime{.clock = std::make_shared<SteppedClock>()};
  IngestMonitor monitor;
  IngestStatus status{{.table = {.space = {"db"}, .name = "t"}},
                      monitor,
                      std::make_shared<PatientCatalog>(nullptr, runtime, monitor, /*follows=*/false),
                      LocalStorage(),
                      runtime};
};

TEST_F(IngestStatusTest, IsReadyBetweenItsStartAndItsStop) {
  EXPECT_THAT(status.Obstacles(), ElementsAre("starting"));
  monitor.started = true;
  runtime.clock->Sleep(std::chrono::hours(24));
  EXPECT_THAT(status.Obstacles(), IsEmpty());
  monitor.source_reachable = false;
  monitor.stop = true;
  EXPECT_THAT(status.Obstacles(), ElementsAre("stopping", "the source does not answer"));
}

TEST_F(IngestStatusTest, ACommitMayWaitForAMinute) {
  monitor.started = true;
  monitor.pending_checkpoints = 1;
  EXPECT_THAT(status.Obstacles(), IsEmpty());
  runtime.clock->Sleep(std::chrono::seconds(61));
  EXPECT_THAT(status.Obstacles(), ElementsAre(HasSubstr("a commit to db.t has waited")));
  ++monitor.commits;
  EXPECT_THAT(status.Obstacles(), IsEmpty());
}

TEST_F(IngestStatusTest, EachTableIsToldApart) {
  monitor.started = true;
  monitor.ForTable("db.a").records = 5'000'000'001;
  monitor.ForTable("db.b").rebuilding_index = true;
  EXPECT_THAT(status.Obstacles(), ElementsAre("rebuilding the key index of db.b"));
  const std::string page = status.Metrics();
  EXPECT_THAT(page, HasSubstr("calve_committed_rows_total{table=\"db.a\",stream=\"default\"} 5000000001\n"));
  EXPECT_THAT(page, HasSubstr("calve_index_rebuilding{table=\"db.b\",stream=\"default\"} 1\n"));
  EXPECT_THAT(page, HasSubstr("\ncalve_ready 0\n"));
}

}  // namespace
}  // namespace calve
