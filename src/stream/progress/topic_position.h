#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace calve {

struct PartitionPosition {
  int64_t offset = 0;  // The next to read.

  // Under which the message before `offset` was written, to notice a log that was cut and has grown again. -1: unknown.
  int32_t leader_epoch = -1;

  bool operator==(const PartitionPosition&) const = default;
};

// How far a Kafka topic has been read.
struct TopicPosition {
  std::string id;       // Tells the topic from a later one of the same name. Empty if unknown.
  std::string brokers;  // Where it was last read. No part of the position.

  // By number. A partition past the last has been added since, and stands at 0. With none at all, the stream starts at
  // whatever is earliest.
  std::vector<PartitionPosition> partitions;

  bool SamePlaceAs(const TopicPosition& other) const { return id == other.id && partitions == other.partitions; }
};

// By topic name.
using TopicPositions = std::map<std::string, TopicPosition, std::less<>>;

// What a checkpoint does to one topic's entry. It may be committed only while the table still has `before`.
struct TopicAdvance {
  std::string topic;
  std::optional<TopicPosition> before;
  TopicPosition after;
};

// "0:15,1:20", as `calve stream reset --to` takes it.
std::string OffsetsText(const TopicPosition& position);

// Why the advances do not start from `recorded`, to follow "stream S of T". Nothing if they do.
std::optional<std::string> FindOffsetConflict(const TopicPositions& recorded,
                                              const std::vector<TopicAdvance>& advances);

}  // namespace calve
