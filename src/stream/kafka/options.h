#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the user says about Kafka. Every fault here is a kUsage error that repeats no secret.
namespace calve {

// librdkafka's settings, by name.
using KafkaSettings = std::map<std::string, std::string, std::less<>>;

// From KEY=VALUE pairs. The names are checked when a client is made.
KafkaSettings ParseKafkaSettings(const std::vector<std::string>& pairs);

// kafka://HOST:PORT,.../TOPIC
struct KafkaUrl {
  std::string brokers;
  std::string topic;  // Empty if the URL ends after the brokers.
};

bool IsKafkaUrl(std::string_view text);
KafkaUrl ParseKafkaUrl(std::string_view text);

// A place in every partition of a topic.
struct TopicPoint {
  enum class Kind : uint8_t { kEarliest, kLatest, kTime };

  Kind kind = Kind::kEarliest;
  int64_t time_ms = 0;  // The place is the first message at or after this time, or else the end.
};

// "earliest", "latest", an ISO 8601 time (in UTC unless it has a zone), or milliseconds since 1970.
std::optional<TopicPoint> ParseTopicPoint(std::string_view text);

struct KafkaOptions {
  KafkaSettings settings;
  TopicPoint start;  // For a topic in which the stream has no position.

  // A group whose offsets count before `start`. Were it written to, one stream could move the start of another.
  std::string start_group;

  // By partition. They count before both.
  std::map<int32_t, int64_t> start_offsets;

  // Where a run that does not follow ends, if that is before the present end.
  std::optional<int64_t> end_time_ms;
  std::map<int32_t, int64_t> end_offsets;

  // Where the table's offsets are repeated for lag monitors, unless the settings have a group.id. Empty: nowhere.
  std::string group;
  bool writes_to_group = true;

  // If set, a URL names no topic, and every topic that passes is read, also those that come later.
  std::function<bool(const std::string&)> topic_filter;
};

}  // namespace calve
