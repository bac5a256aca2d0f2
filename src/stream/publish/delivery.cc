#include "stream/publish/delivery.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "table/changelog/consumer_tags.h"

namespace calve {
namespace {

constexpr Milliseconds kTablePollInterval{100};
constexpr Milliseconds kOutagePause{1000};
constexpr Milliseconds kWholeStepGrace{15'000};
constexpr Milliseconds kTagInterval{1000};

// Moves a consumer's tag behind another sink.
class TaggingSink final : public ChangeSink {
 public:
  TaggingSink(ChangeSink& sink, TagConsumer& consumer, Clock& clock)
      : sink_(&sink), consumer_(&consumer), clock_(&clock), flushed_at_(clock.Monotonic()) {}

  void Write(const ChangeBatch& batch) override {
    sink_->Write(batch);
    if (!batch.ends_step) return;
    written_ = batch.snapshot_id();
    if (clock_->Monotonic() - flushed_at_ >= kTagInterval) Flush();
  }

  void Flush() override {
    sink_->Flush();
    if (const auto written = std::exchange(written_, std::nullopt)) consumer_->MoveTo(*written);
    flushed_at_ = clock_->Monotonic();
  }

  bool prefers_whole_steps() const override { return true; }

 private:
  ChangeSink* sink_;
  TagConsumer* consumer_;
  Clock* clock_;
  Milliseconds flushed_at_;
  std::optional<SnapshotId> written_;
};

}  // namespace

bool PumpChanges(ChangeScan& scan, ChangeSink& sink, const DeliveryOptions& options) {
  const std::shared_ptr<Clock> clock = scan.table().runtime().clock;
  std::optional<Milliseconds> stopped_at;
  bool is_idle = false;
  bool is_out = false;
  while (true) {
    if (!stopped_at && options.stopping()) stopped_at = clock->Monotonic();
    if (stopped_at &&
        !(scan.cursor().step && sink.prefers_whole_steps() && clock->Monotonic() - *stopped_at < kWholeStepGrace)) {
      sink.Flush();
      return false;
    }
    std::optional<ChangeBatch> batch;
    try {
      if (is_idle) scan.Extend();
      is_idle = false;
      batch = scan.Next();
      is_out = false;
    } catch (const Error& error) {
      if (!options.follow || error.kind() != ErrorKind::kUnavailable) throw;
      if (!std::exchange(is_out, true)) Log(LogLevel::kWarning, Format("{}. Waiting", error.what()));
      sink.Flush();
      clock->Sleep(kOutagePause);
      continue;
    }
    if (batch) {
      sink.Write(*batch);
      continue;
    }
    sink.Flush();
    if (!options.follow) return true;
    clock->Sleep(kTablePollInterval);
    is_idle = true;
  }
}

bool DeliverChanges(const Table& table, ChangeSink& sink, const DeliveryOptions& options) {
  if (options.consumer.empty()) {
    ChangeScan scan(table, {.from = options.from}, options.changes);
    return PumpChanges(scan, sink, options);
  }
  // A stop does not cancel the move, which would make the last changes come again.
  TagConsumer consumer(table, options.consumer, TagRetryPolicy(options.follow, nullptr));
  const std::optional<SnapshotId> from = consumer.position() ? consumer.position() : options.from;
  if (options.from && from != options.from) {
    Log(LogLevel::kNotice,
        Format("--from has no effect: consumer {} goes on after snapshot {}", Quote(options.consumer), *from));
  }
  ChangeScan scan(table, {.from = from}, options.changes);
  if (from) consumer.MoveTo(*from);
  TaggingSink tagging(sink, consumer, *table.runtime().clock);
  return PumpChanges(scan, tagging, options);
}

}  // namespace calve
