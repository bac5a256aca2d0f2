#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "stream/kafka/options.h"
#include "stream/progress/topic_position.h"

namespace calve {

// What `calve stream reset --to` takes: a point, or offsets by partition.
using OffsetList = std::map<int32_t, int64_t>;
using ResetTarget = std::variant<TopicPoint, OffsetList>;

// Fails with kUsage.
ResetTarget ParseResetTarget(std::string_view text);

// A move of a stream in its topics. The brokers are asked only for what the table cannot tell, and only at
// construction.
class TopicReset {
 public:
  // `topics` are names or URLs; none means all of `recorded`. A name is looked for where the stream last read it.
  TopicReset(const TopicPositions& recorded, const std::vector<std::string>& topics, ResetTarget target,
             const KafkaSettings& settings);

  void Apply(TopicPositions& positions) const;

 private:
  ResetTarget target_;
  TopicPositions found_;  // For offsets, the earliest. One with no partitions was not asked for.
};

}  // namespace calve
