#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stream/kafka/client.h"
#include "stream/source/message.h"

// Questions to a cluster. Each is sent at once, and answered or failed within the client's patience.
namespace calve {

// An answer that is on its way. It may be dropped at any time, and must be before its client.
template <typename T>
class KafkaReply {
 public:
  using Read = std::function<T(rd_kafka_event_t*)>;

  KafkaReply(const KafkaClient& client, KafkaQueue queue, Read read)
      : client_(&client), queue_(std::move(queue)), read_(std::move(read)) {}

  // Nothing if it has not come after `wait`. Throws the request's error. Either comes only once.
  std::optional<T> Poll(Milliseconds wait = {}) {
    const KafkaEvent event(rd_kafka_queue_poll(queue_.get(), static_cast<int>(wait.count())));
    client_->Poll();
    return event ? std::optional(read_(event.get())) : std::nullopt;
  }

  // Gives up, with kUnavailable, once `cancelled` says so. That may throw as well.
  T Wait(const std::function<bool()>& cancelled = {}) {
    while (true) {
      if (std::optional<T> answer = Poll(Milliseconds(50))) return *std::move(answer);
      if (cancelled && cancelled()) throw client_->ErrorFor(RD_KAFKA_RESP_ERR__TIMED_OUT, "reach Kafka");
    }
  }

 private:
  const KafkaClient* client_;
  KafkaQueue queue_;
  Read read_;
};

struct TopicInfo {
  std::string id;  // New each time the topic is created. Empty from brokers before Kafka 2.8.
  int32_t partitions = 0;
};
using TopicInfos = std::map<std::string, TopicInfo>;
using PartitionOffsets = std::map<TopicPartition, int64_t>;

// Without Kafka's internal topics. It blocks for up to `wait`.
std::vector<std::string> ListTopics(const KafkaClient& client, Milliseconds wait);

// A topic that does not exist is left out.
KafkaReply<TopicInfos> DescribeTopics(const KafkaClient& client, const std::vector<std::string>& topics);

// The offset of `point` in each partition, as a reader of committed messages sees it. -1 for a time past the end.
KafkaReply<PartitionOffsets> ListOffsets(const KafkaClient& client, const TopicInfos& topics, TopicPoint point);

// A consumer group's record for one partition.
struct GroupOffset {
  int64_t offset = 0;
  std::string note;

  bool operator==(const GroupOffset&) const = default;
};
using GroupOffsets = std::map<TopicPartition, GroupOffset>;

// The client must have a group.id: without one, librdkafka crashes if the group's coordinator moves or is not ready.
KafkaReply<GroupOffsets> ReadGroupOffsets(const KafkaClient& client, const std::string& group);

// Answers true. The broker refuses if the group has live members.
KafkaReply<bool> WriteGroupOffsets(const KafkaClient& client, const std::string& group, const GroupOffsets& offsets);

}  // namespace calve
