#include "stream/kafka/lost_offsets.h"

#include <algorithm>
#include <charconv>

namespace calve {
namespace {

// librdkafka gives the offset at which a log was cut only in its text.
std::optional<int64_t> CutOffset(std::string_view detail) {
  constexpr std::string_view kLead = "broker end offset is ";
  const size_t at = detail.find(kLead);
  if (at == std::string_view::npos) return std::nullopt;
  int64_t offset = -1;
  std::from_chars(detail.data() + at + kLead.size(), detail.data() + detail.size(), offset);
  return offset >= 0 ? std::optional(offset) : std::nullopt;
}

}  // namespace

bool WasRecreated(const TopicPosition& position, const TopicInfo& now) {
  // With the same id, fewer partitions only mean a broker that is behind.
  if (!position.id.empty() && !now.id.empty()) return position.id != now.id;
  return now.partitions < std::ssize(position.partitions);
}

Error TopicRecreated(const std::string& topic, const std::string& reset) {
  return {ErrorKind::kConflict,
          Format("topic {} is not the one that this stream has read: it was deleted and recreated, or this is another "
                 "cluster. Run `{} --to earliest` to load it from its start; the table's rows stay",
                 topic, reset)};
}

std::optional<Error> FindLoss(const Survey& survey, const std::string& topic, const TopicPosition& position,
                              const std::string& reset) {
  if (WasRecreated(position, survey.topics.at(topic))) return TopicRecreated(topic, reset);

  std::vector<std::string> gaps;
  std::vector<std::string> targets;
  for (TopicPartition where{.topic = topic}; where.partition < std::ssize(position.partitions); ++where.partition) {
    const int64_t offset = position.partitions[where.partition].offset;
    const auto first = survey.first.find(where);
    if (first == survey.first.end() || first->second <= offset) continue;
    gaps.push_back(Format("{} to {} of partition {}", offset, first->second - 1, where.partition));
    targets.push_back(Format("{}:{}", where.partition, first->second));
  }
  if (gaps.empty()) return std::nullopt;
  return Error(ErrorKind::kConflict,
               Format("topic {} has lost messages before they were read, to retention or deletion: offsets {}. Run "
                      "`{} --to {}` to go on without them",
                      topic, Join(gaps, ", "), reset, Join(targets, ",")));
}

Error ExplainRefusal(const Survey& survey, const TopicPartition& where, const TopicPosition& position,
                     const std::string& detail, const std::string& reset) {
  if (std::optional<Error> loss = FindLoss(survey, where.topic, position, reset)) return *loss;
  const int64_t offset = position.partitions.at(where.partition).offset;
  const auto end = survey.end.find(where);
  const int64_t cut = CutOffset(detail).value_or(end != survey.end.end() ? std::min(offset, end->second) : offset);
  return {ErrorKind::kConflict,
          Format("topic {}, partition {} was truncated: the stream is at offset {}, but the broker's log agrees with "
                 "it only up to {}. The table may hold rows that the topic has lost. Run `{} --to {}:{}` to go on",
                 where.topic, where.partition, offset, cut, reset, where.partition, cut)};
}

}  // namespace calve
