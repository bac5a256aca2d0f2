#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace calve {

struct TopicPartition {
  std::string topic;
  int32_t partition = 0;

  auto operator<=>(const TopicPartition&) const = default;
};

struct MessageHeader {
  std::string_view name;
  std::optional<std::string_view> value;
};

// One record of a topic. Its bytes belong to its chunk, and kChunkPadding more may be read past the key and the value.
struct Message {
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;  // A tombstone has none.
  std::vector<MessageHeader> headers;
  std::optional<int64_t> timestamp_ms;
  int64_t offset = 0;
  int32_t leader_epoch = -1;
};

}  // namespace calve
