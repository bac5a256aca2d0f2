#pragma once

#include <optional>
#include <string>

#include "stream/kafka/survey.h"

// The errors for a position that a topic no longer has. Each shows the way on: `reset` is `calve stream reset` for
// the table, stream and topic, to which they add --to.
namespace calve {

bool WasRecreated(const TopicPosition& position, const TopicInfo& now);
Error TopicRecreated(const std::string& topic, const std::string& reset);

// If the topic was recreated, or has deleted messages that were not read.
std::optional<Error> FindLoss(const Survey& survey, const std::string& topic, const TopicPosition& position,
                              const std::string& reset);

// For a partition whose broker has refused `position`. `detail` is librdkafka's account, and the survey is from later.
Error ExplainRefusal(const Survey& survey, const TopicPartition& where, const TopicPosition& position,
                     const std::string& detail, const std::string& reset);

}  // namespace calve
