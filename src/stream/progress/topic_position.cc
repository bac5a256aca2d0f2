#include "stream/progress/topic_position.h"

#include "base/text.h"

namespace calve {

std::string OffsetsText(const TopicPosition& position) {
  std::vector<std::string> parts;
  parts.reserve(position.partitions.size());
  for (const PartitionPosition& partition : position.partitions) {
    parts.push_back(Format("{}:{}", parts.size(), partition.offset));
  }
  return parts.empty() ? "earliest" : Join(parts, ",");
}

std::optional<std::string> FindOffsetConflict(const TopicPositions& recorded,
                                              const std::vector<TopicAdvance>& advances) {
  for (const TopicAdvance& advance : advances) {
    const auto found = recorded.find(advance.topic);
    const bool is_recorded = found != recorded.end();
    if (advance.before ? is_recorded && found->second.SamePlaceAs(*advance.before) : !is_recorded) continue;
    return Format(
        "has moved to {} in topic {}, but this process was at {}: another process is loading the topic, or the table "
        "was rolled back or the stream reset. Nothing was lost or doubled; the same command goes on from the table's "
        "position",
        is_recorded ? OffsetsText(found->second) : "its start", advance.topic,
        advance.before ? OffsetsText(*advance.before) : "its start");
  }
  return std::nullopt;
}

}  // namespace calve
