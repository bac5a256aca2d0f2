#include "stream/source/chunk.h"

#include <arrow/record_batch.h>
#include <crc32c/crc32c.h>

namespace calve {
namespace {

void TakeMessages(Chunk& chunk, size_t count, PositionBook& positions) {
  const auto taken = chunk.messages.first(count);
  chunk.messages = chunk.messages.subspan(count);
  if (taken.empty() && !chunk.messages.empty()) return;

  const auto& [name, number] = chunk.origin->partition.value();
  TopicPosition& topic = positions.EditTopic(name);
  if (topic.id.empty()) topic.id = chunk.origin->topic_id;
  if (std::ssize(topic.partitions) <= number) topic.partitions.resize(number + 1);
  PartitionPosition& position = topic.partitions[number];
  if (!taken.empty()) position = {.offset = taken.back().offset + 1, .leader_epoch = taken.back().leader_epoch};
  if (chunk.messages.empty() && chunk.end_offset > position.offset) position = {.offset = chunk.end_offset};
}

}  // namespace

void Fingerprinter::Add(std::string_view bytes, int64_t lines) {
  position_.bytes += std::ssize(bytes);
  position_.lines += lines;
  position_.checksum = crc32c::Extend(position_.checksum, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  head_ += bytes.substr(0, kFingerprintBytes - head_.size());
  tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), kFingerprintBytes));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kFingerprintBytes));
  position_.head_checksum = crc32c::Crc32c(head_);
  position_.tail_checksum = crc32c::Crc32c(tail_);
}

size_t Chunk::size() const {
  if (origin && origin->partition) return messages.size();
  return rows ? rows->num_rows() : text.size();
}

int64_t Chunk::BytesOf(size_t count) const {
  if (!origin->partition) return static_cast<int64_t>(count);
  size_t bytes = 0;
  for (const Message& message : messages.first(count)) {
    bytes += message.key.value_or("").size() + message.value.value_or("").size();
  }
  return static_cast<int64_t>(bytes);
}

void Chunk::Take(size_t count, int64_t lines, bool with_records, PositionBook& positions) {
  if (origin->partition) {
    TakeMessages(*this, count, positions);
    return;
  }
  FilePosition& position = origin->taken.position();
  if (rows) {
    rows = rows->Slice(static_cast<int64_t>(count));
    position.lines += lines;
  } else {
    origin->taken.Add(text.substr(0, count), lines);
    text.remove_prefix(count);
  }
  origin->has_records |= with_records;
  if (position_before) positions.Set(position_before(size()));
  if (completes && size() == 0) positions.Set(*completes);
  if (!origin->file || !origin->has_records) return;
  position.size = ends_file && size() == 0 ? origin->file->size : -1;
  position.modified_ns = origin->file->modified_ns;
  positions.Set(position);
}

Chunk ChunkOf(std::shared_ptr<Origin> origin, std::string_view text) {
  Chunk chunk{.origin = std::move(origin),
              .buffer = std::make_shared<char[]>(text.size() + kChunkPadding)};  // NOLINT(*-avoid-c-arrays)
  chunk.text = {chunk.buffer.get(), text.copy(chunk.buffer.get(), text.size())};
  return chunk;
}

}  // namespace calve
