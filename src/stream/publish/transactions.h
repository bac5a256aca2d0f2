#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "stream/kafka/client.h"

namespace calve {

struct PublishTarget {
  std::string brokers;
  std::string topic;
  KafkaSettings settings;
};

// Writes to a topic in transactions, each of which also records a position in a compacted topic beside it. A consumer
// group's offsets would not do, as brokers drop those after a week's rest. Errors are kUnavailable if a new object may
// succeed, and kConflict if another process has taken over.
class TopicTransactions {
 public:
  // Takes over from every earlier publisher of this `identity`, and settles the transaction that it left open.
  TopicTransactions(const PublishTarget& target, std::string identity, Runtime runtime);

  // Aborts what is open.
  ~TopicTransactions();
  TopicTransactions(const TopicTransactions&) = delete;
  TopicTransactions& operator=(const TopicTransactions&) = delete;

  // The last that was committed. Call it once, first. If there is none, the topic is created unless it exists.
  std::optional<std::string> ReadPosition();

  // Messages with no key all go to the first partition, which keeps their order.
  void Send(std::optional<std::string_view> key, std::optional<std::string_view> value);

  // After an error it may have been applied or not; the position tells.
  void Commit(std::string_view position);

  // After this long, the broker aborts a transaction.
  Milliseconds timeout() const { return timeout_; }

 private:
  void Produce(const std::string& topic, int32_t partition, std::optional<std::string_view> key,
               std::optional<std::string_view> value);
  void End();
  void Call(std::string_view action, const std::function<rd_kafka_error_t*()>& call);
  bool HasTopic(const std::string& topic);
  void CreateTopic(const std::string& topic, bool for_positions);
  std::optional<std::string> ReadUpTo(std::string_view marker);

  PublishTarget target_;
  std::string identity_;
  std::string position_topic_;
  Runtime runtime_;
  Milliseconds timeout_;
  KafkaClient producer_;
  bool is_open_ = false;
};

}  // namespace calve
