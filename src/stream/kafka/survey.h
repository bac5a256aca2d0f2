#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stream/kafka/requests.h"
#include "stream/progress/topic_position.h"

namespace calve {

// What some topics held at one time. Those that did not exist are left out.
struct Survey {
  TopicInfos topics;
  PartitionOffsets first;
  PartitionOffsets end;  // An open transaction holds it back.
};

// The requests for one survey.
class Surveying {
 public:
  Surveying(const KafkaClient& client, const std::vector<std::string>& topics);

  // Nothing until it is complete. After that, or a throw, the object is spent.
  std::optional<Survey> Poll(Milliseconds wait);

 private:
  const KafkaClient& client_;
  Survey survey_;
  std::optional<KafkaReply<TopicInfos>> topics_;
  std::optional<KafkaReply<PartitionOffsets>> first_;
  std::optional<KafkaReply<PartitionOffsets>> end_;
};

// Whether two ids of a topic prove that it was recreated between them.
inline bool IsAnotherTopic(const std::string& id, const std::string& other) {
  return !id.empty() && !other.empty() && id != other;
}

Error NoSuchTopic(const KafkaClient& client, const std::string& topic);

// Where `point` lies in a topic of the survey. For a time, it asks the brokers, and waits until `cancelled`.
TopicPosition PositionAt(const KafkaClient& client, const Survey& survey, const std::string& topic, TopicPoint point,
                         const std::function<bool()>& cancelled = {});

}  // namespace calve
