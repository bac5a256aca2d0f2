#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stream/source/message.h"

namespace calve {

// What a dead letter keeps of a message beside its value. The text of its chunk is the value and one byte more, so that
// it is never empty.
struct KeptMessage {
  TopicPartition partition;
  int64_t offset = 0;
  std::optional<int64_t> timestamp_ms;
  std::optional<std::string> key;
  std::vector<std::pair<std::string, std::optional<std::string>>> headers;
  bool is_tombstone = false;

  static KeptMessage Of(const TopicPartition& partition, const Message& message) {
    KeptMessage kept{.partition = partition,
                     .offset = message.offset,
                     .timestamp_ms = message.timestamp_ms,
                     .key = std::optional<std::string>(message.key),
                     .is_tombstone = !message.value};
    for (const MessageHeader& header : message.headers) {
      kept.headers.emplace_back(header.name, std::optional<std::string>(header.value));
    }
    return kept;
  }

  // It points into this. Its key has no padding.
  Message WithValue(std::string_view value) const {
    Message message{.key = key, .timestamp_ms = timestamp_ms, .offset = offset};
    if (!is_tombstone) message.value = value;
    for (const auto& [name, text] : headers) message.headers.push_back({.name = name, .value = text});
    return message;
  }
};

}  // namespace calve
