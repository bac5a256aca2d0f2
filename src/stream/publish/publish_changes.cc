#include "stream/publish/publish_changes.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/log.h"
#include "stream/publish/debezium_events.h"
#include "stream/publish/transactions.h"
#include "table/changelog/consumer_tags.h"

namespace calve {
namespace {

constexpr int64_t kLargestTransactionBytes = int64_t{32} << 20;

// What outlasts a producer.
struct PublishState {
  PublishResult result;
  int64_t transaction_bytes = kLargestTransactionBytes;  // It shrinks while transactions fail.
  int64_t failures = 0;                                  // Since the last commit.
};

// Cuts transactions by time and size and not by snapshot, which may be far too large for one.
class TopicSink final : public ChangeSink {
 public:
  TopicSink(const Table& table, TopicTransactions& topic, CursorPins& pins, PublishState& state)
      : table_(&table),
        topic_(&topic),
        pins_(&pins),
        state_(&state),
        interval_(std::min(Milliseconds(1000), topic.timeout() / 4)) {}

  void Write(const ChangeBatch& batch) override {
    ForEachDebeziumEvent(*table_, batch, [&](const DebeziumEvent& event) {
      if (changes_++ == 0) began_ = Now();
      const auto key = event.key.empty() ? std::nullopt : std::optional<std::string_view>(event.key);
      topic_->Send(key, event.value);
      if (event.is_delete && key) topic_->Send(key, std::nullopt);  // So that a compacted topic forgets the key.
      bytes_ += std::ssize(event.value);
      if (bytes_ >= state_->transaction_bytes || Now() - began_ >= interval_) Commit(batch.After(event.end));
    });
    const ChangeCursor end = batch.After(batch.size());
    if (end != committed_) written_ = end;
    // A batch with no row is a sign of long work, during which no transaction may stand open.
    if (batch.size() == 0 && changes_ > 0) Commit(end);
  }

  void Flush() override {
    if (written_) Commit(*written_);
    pins_->Tidy();
  }

 private:
  Milliseconds Now() const { return table_->runtime().clock->Monotonic(); }

  void Commit(const ChangeCursor& cursor) {
    pins_->Hold(cursor);
    topic_->Commit(SerializeCursor(cursor));
    pins_->NoteCommitted(cursor);
    committed_ = cursor;
    written_.reset();
    bytes_ = 0;
    state_->result.changes += std::exchange(changes_, 0);
    state_->transaction_bytes = std::min(kLargestTransactionBytes, state_->transaction_bytes * 2);
    state_->failures = 0;
  }

  const Table* table_;
  TopicTransactions* topic_;
  CursorPins* pins_;
  PublishState* state_;
  Milliseconds interval_;
  ChangeCursor committed_;
  std::optional<ChangeCursor> written_;

  // Of the open transaction.
  Milliseconds began_{};
  int64_t changes_ = 0;
  int64_t bytes_ = 0;
};

bool PublishWithOneProducer(Table& table, const PublishTarget& target, const DeliveryOptions& options,
                            PublishState& state) {
  TopicTransactions topic(target, Format("{}@{}", table.Label(), options.consumer), table.runtime());
  const std::optional<std::string> position = topic.ReadPosition();
  const ChangeCursor start = position ? ParseCursor(*position) : ChangeCursor{.from = options.from};
  table.Refresh();  // The last publisher may have been further than the table as we knew it.
  if (position && start.table_uuid != table.metadata().uuid) {
    Fail(ErrorKind::kNotFound,
         "the table {} has been replaced since it was published to {}. Give another --consumer to publish the new one",
         table.Label(), target.topic);
  }
  Log(LogLevel::kNotice, Format("Publishing {} to {} as consumer {}, {}", table.Label(), target.topic, options.consumer,
                                DescribeCursor(start)));
  ChangeScan scan(table, start, options.changes);
  CursorPins pins(table, options.consumer, TagRetryPolicy(options.follow, nullptr));
  pins.Hold(start);
  TopicSink sink(table, topic, pins, state);
  return PumpChanges(scan, sink, options);
}

}  // namespace

PublishResult PublishChanges(Table table, const std::string& address, const KafkaSettings& settings,
                             DeliveryOptions options) {
  const KafkaUrl parsed = IsKafkaUrl(address) ? ParseKafkaUrl(address) : KafkaUrl();
  if (parsed.topic.empty()) Fail(ErrorKind::kUsage, "--publish takes kafka://HOST:PORT,.../TOPIC");
  const PublishTarget target{.brokers = parsed.brokers, .topic = parsed.topic, .settings = settings};
  if (options.consumer.empty()) options.consumer = "kafka." + target.topic;
  options.changes.skips_history = true;
  constexpr int64_t kMostFailures = 3;
  for (PublishState state;; table.runtime().clock->Sleep(Milliseconds(500))) {
    try {
      state.result.is_finished = PublishWithOneProducer(table, target, options, state);
      return state.result;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable || (++state.failures >= kMostFailures && !options.follow)) throw;
      Log(LogLevel::kWarning, Format("{}. Going back to the last committed position", error.what()));
      state.transaction_bytes = std::max<int64_t>(1, state.transaction_bytes / 8);
    }
    if (options.stopping()) return state.result;
  }
}

}  // namespace calve
