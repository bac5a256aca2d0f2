#include "stream/kafka/message_batch.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <span>
#include <utility>

namespace calve {

struct MessageBatch::Run {
  std::shared_ptr<Origin> origin;
  std::vector<std::vector<Message>> chunks{1};  // At least one, to carry the end offset.
  size_t last_chunk_bytes = 0;
  int64_t end_offset = 0;
};

struct MessageBatch::Store {
  std::map<TopicPartition, Run> runs;
  Run* last_run = nullptr;
  std::vector<std::unique_ptr<char[]>> blocks;  // NOLINT(*-avoid-c-arrays)
  std::span<char> room;                         // In the last block, before its padding.
};

MessageBatch::MessageBatch(size_t chunk_bytes) : chunk_bytes_(chunk_bytes), store_(std::make_shared<Store>()) {}

bool MessageBatch::empty() const { return store_->runs.empty(); }

MessageBatch::Run& MessageBatch::RunOf(const std::shared_ptr<Origin>& origin) {
  Run*& run = store_->last_run;
  if (run == nullptr || run->origin != origin) {
    run = &store_->runs[origin->partition.value()];
    run->origin = origin;
  }
  return *run;
}

std::optional<std::string_view> MessageBatch::Copy(const void* data, size_t size) {
  if (data == nullptr) return std::nullopt;
  std::span<char>& room = store_->room;
  if (room.empty() || room.size() < size) {
    constexpr size_t kBlockBytes = 64 << 10;
    const size_t capacity = std::max(size, kBlockBytes);
    bytes_ += room.size();
    // NOLINTNEXTLINE(*-avoid-c-arrays)
    room = {store_->blocks.emplace_back(std::make_unique_for_overwrite<char[]>(capacity + kChunkPadding)).get(),
            capacity};
  }
  const std::string_view copy(static_cast<char*>(std::memcpy(room.data(), data, size)), size);
  room = room.subspan(size);
  bytes_ += size;
  return copy;
}

void MessageBatch::Add(const std::shared_ptr<Origin>& origin, const rd_kafka_message_t& message,
                       const rd_kafka_headers_t* headers) {
  const size_t bytes_before = bytes_;
  Run& run = RunOf(origin);
  if (run.last_chunk_bytes >= chunk_bytes_) {
    const size_t usual_count = run.chunks.back().size();
    run.chunks.emplace_back().reserve(usual_count + (usual_count / 8));
    run.last_chunk_bytes = 0;
  }
  Message& copy = run.chunks.back().emplace_back();
  copy.key = Copy(message.key, message.key_len);
  copy.value = Copy(message.payload, message.len);
  copy.offset = message.offset;
  copy.leader_epoch = rd_kafka_message_leader_epoch(&message);
  if (const int64_t time = rd_kafka_message_timestamp(&message, nullptr); time != -1) copy.timestamp_ms = time;
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  while (headers != nullptr &&
         rd_kafka_header_get_all(headers, copy.headers.size(), &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    copy.headers.push_back({.name = Copy(name, std::strlen(name)).value_or(""), .value = Copy(value, size)});
  }
  bytes_ += sizeof(Message) + (copy.headers.size() * sizeof(MessageHeader));
  run.last_chunk_bytes += bytes_ - bytes_before;
}

void MessageBatch::SkipTo(const std::shared_ptr<Origin>& origin, int64_t offset) { RunOf(origin).end_offset = offset; }

std::deque<Chunk> MessageBatch::TakeChunks() {
  const std::shared_ptr<Store> store = std::exchange(store_, std::make_shared<Store>());
  bytes_ = 0;
  std::deque<Chunk> chunks;
  for (const Run& run : store->runs | std::views::values) {
    for (const std::vector<Message>& messages : run.chunks) {
      Chunk& chunk = chunks.emplace_back();
      chunk.origin = run.origin;
      chunk.messages = messages;
      chunk.message_store = store;
      chunk.is_preamble = chunk.messages.empty();
    }
    chunks.back().end_offset = run.end_offset;
  }
  return chunks;
}

}  // namespace calve
