#include "stream/kafka/topic_reset.h"

#include <limits>
#include <ranges>
#include <utility>

#include "stream/kafka/survey.h"

namespace calve {
namespace {

TopicPosition AskBrokers(const KafkaUrl& url, TopicPoint point, const KafkaSettings& settings) {
  const KafkaClient client({.brokers = url.brokers, .settings = settings});
  Surveying surveying(client, {url.topic});
  std::optional<Survey> survey;
  while (!(survey = surveying.Poll(Milliseconds(50)))) client.CheckHandshake();
  if (!survey->topics.contains(url.topic)) throw NoSuchTopic(client, url.topic);
  return PositionAt(client, *survey, url.topic, point);
}

KafkaUrl FindTopic(const TopicPositions& recorded, const std::string& name) {
  if (IsKafkaUrl(name)) {
    KafkaUrl url = ParseKafkaUrl(name);
    if (url.topic.empty()) Fail(ErrorKind::kUsage, "{} names no topic; add /TOPIC", name);
    return url;
  }
  const auto found = recorded.find(name);
  if (found == recorded.end()) {
    Fail(ErrorKind::kNotFound, "the stream has not read a topic {}; name it as kafka://HOST:PORT/TOPIC", Quote(name));
  }
  return {.brokers = found->second.brokers, .topic = name};
}

void SetOffsets(TopicPosition& position, const TopicPosition& earliest, const OffsetList& offsets,
                const std::string& topic) {
  if (!earliest.partitions.empty()) {
    if (position.partitions.empty() || IsAnotherTopic(position.id, earliest.id)) position = earliest;
    position.partitions.resize(earliest.partitions.size());
  }
  for (const auto& [partition, offset] : offsets) {
    if (partition >= std::ssize(position.partitions)) {
      Fail(ErrorKind::kUsage, "topic {} has no partition {}", topic, partition);
    }
    position.partitions[partition] = {.offset = offset};
  }
  // With every offset given, nothing is left that would be wrong in a recreated topic.
  if (offsets.size() == position.partitions.size()) position.id = earliest.id;
}

}  // namespace

ResetTarget ParseResetTarget(std::string_view text) {
  if (const std::optional<TopicPoint> point = ParseTopicPoint(text)) return *point;
  OffsetList offsets;
  bool is_valid = !text.empty();
  for (const std::string& pair : Split(text, ',')) {
    const std::vector<std::string> halves = Split(pair, ':');
    const int64_t partition = halves.size() == 2 ? ParseInteger(halves[0]).value_or(-1) : -1;
    const int64_t offset = halves.size() == 2 ? ParseInteger(halves[1]).value_or(-1) : -1;
    is_valid &= partition >= 0 && partition <= std::numeric_limits<int32_t>::max() && offset >= 0 &&
                offset < std::numeric_limits<int64_t>::max() && offsets.emplace(partition, offset).second;
  }
  if (is_valid) return offsets;
  Fail(ErrorKind::kUsage,
       "--to takes one of earliest, latest, a time such as 2026-01-31T12:00:00Z, or PARTITION:OFFSET,... with each "
       "partition once, not {}",
       Quote(text));
}

TopicReset::TopicReset(const TopicPositions& recorded, const std::vector<std::string>& topics, ResetTarget target,
                       const KafkaSettings& settings)
    : target_(std::move(target)) {
  const std::vector<std::string> names =
      topics.empty() ? recorded | std::views::keys | std::ranges::to<std::vector>() : topics;
  const auto* offsets = std::get_if<OffsetList>(&target_);
  if (offsets != nullptr && names.size() > 1) {
    Fail(ErrorKind::kUsage, "offsets belong to one topic; choose it with --topic");
  }
  const TopicPoint point = offsets != nullptr ? TopicPoint() : std::get<TopicPoint>(target_);
  for (const std::string& name : names) {
    const KafkaUrl url = FindTopic(recorded, name);
    const bool asks = offsets != nullptr
                          ? IsKafkaUrl(name) || offsets->rbegin()->first >= std::ssize(recorded.at(name).partitions)
                          : point.kind != TopicPoint::Kind::kEarliest;
    found_[url.topic] = asks ? AskBrokers(url, point, settings) : TopicPosition{.brokers = url.brokers};
  }
}

void TopicReset::Apply(TopicPositions& positions) const {
  for (const auto& [topic, found] : found_) {
    TopicPosition& position = positions[topic];
    if (const auto* offsets = std::get_if<OffsetList>(&target_)) {
      SetOffsets(position, found, *offsets, topic);
      position.brokers = found.brokers;
    } else {
      position = found;
    }
  }
}

}  // namespace calve
