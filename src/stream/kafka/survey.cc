#include "stream/kafka/survey.h"

#include <utility>

namespace calve {
namespace {

// True once the answer is in `into`.
template <typename T>
bool Receive(std::optional<KafkaReply<T>>& reply, T& into, Milliseconds wait) {
  if (!reply) return true;
  std::optional<T> answer = reply->Poll(wait);
  if (!answer) return false;
  into = *std::move(answer);
  reply.reset();
  return true;
}

}  // namespace

Surveying::Surveying(const KafkaClient& client, const std::vector<std::string>& topics)
    : client_(client), topics_(DescribeTopics(client, topics)) {}

std::optional<Survey> Surveying::Poll(Milliseconds wait) {
  if (topics_) {
    if (!Receive(topics_, survey_.topics, wait)) return std::nullopt;
    first_ = ListOffsets(client_, survey_.topics, {.kind = TopicPoint::Kind::kEarliest});
    end_ = ListOffsets(client_, survey_.topics, {.kind = TopicPoint::Kind::kLatest});
  }
  try {
    if (!Receive(first_, survey_.first, wait) || !Receive(end_, survey_.end, wait)) return std::nullopt;
  } catch (const Error& error) {
    // A topic that was just described is new to some broker, or has just gone. The next survey tells which.
    throw error.kind() == ErrorKind::kNotFound ? Error(ErrorKind::kUnavailable, error.what()) : error;
  }
  return std::move(survey_);
}

Error NoSuchTopic(const KafkaClient& client, const std::string& topic) {
  return {ErrorKind::kNotFound, Format("there is no topic {} at {}", topic, client.brokers())};
}

TopicPosition PositionAt(const KafkaClient& client, const Survey& survey, const std::string& topic, TopicPoint point,
                         const std::function<bool()>& cancelled) {
  const TopicInfo& info = survey.topics.at(topic);
  PartitionOffsets by_time;
  if (point.kind == TopicPoint::Kind::kTime) by_time = ListOffsets(client, {{topic, info}}, point).Wait(cancelled);
  TopicPosition position{.id = info.id, .brokers = client.brokers()};
  for (TopicPartition where{.topic = topic}; where.partition < info.partitions; ++where.partition) {
    int64_t offset = (point.kind == TopicPoint::Kind::kEarliest ? survey.first : survey.end).at(where);
    if (const auto found = by_time.find(where); found != by_time.end() && found->second >= 0) offset = found->second;
    position.partitions.push_back({.offset = offset});
  }
  return position;
}

}  // namespace calve
