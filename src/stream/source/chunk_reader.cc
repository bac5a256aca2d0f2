#include "stream/source/chunk_reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/limits.h"

namespace calve {

ChunkReader::ChunkReader(ByteStream& stream, std::shared_ptr<Origin> origin, size_t chunk_bytes, bool may_grow)
    : stream_(stream), origin_(std::move(origin)), chunk_bytes_(chunk_bytes), may_grow_(may_grow) {}

void ChunkReader::Reserve(size_t capacity) {
  auto larger = std::make_shared_for_overwrite<char[]>(capacity + kChunkPadding);  // NOLINT(*-avoid-c-arrays)
  std::copy_n(buffer_.get(), filled_, larger.get());
  buffer_ = std::move(larger);
  capacity_ = capacity;
}

Chunk ChunkReader::Take(size_t length) {
  Chunk chunk{.origin = origin_, .buffer = std::exchange(buffer_, nullptr)};
  chunk.text = {chunk.buffer.get(), length};
  const size_t rest = std::exchange(filled_, 0) - length;
  ended_ = stream_.ended();
  chunk.ends_file = ended_ && rest == 0;
  if (!ended_) {
    Reserve(rest + std::min<size_t>(chunk_bytes_, stream_.remaining().value_or(chunk_bytes_)));
    std::copy_n(chunk.buffer.get() + length, rest, buffer_.get());
    searched_ = filled_ = rest;
  }
  std::memset(chunk.buffer.get() + length, ' ', kChunkPadding);
  return chunk;
}

std::optional<Chunk> ChunkReader::Next() {
  if (ended_) return std::nullopt;
  if (!buffer_) Reserve(std::min<size_t>(chunk_bytes_, stream_.remaining().value_or(chunk_bytes_)));
  const auto longest = static_cast<size_t>(ProcessLimits().record_bytes) + 2;  // With CR LF.
  while (true) {
    // One read, so that a slow pipe cannot hold back the records that have come.
    filled_ += stream_.Read({buffer_.get() + filled_, capacity_ - filled_});
    if (stream_.ended() && !may_grow_) return Take(filled_);
    if (const void* newline = memrchr(buffer_.get() + searched_, '\n', filled_ - searched_)) {
      return Take(static_cast<const char*>(newline) - buffer_.get() + 1);
    }
    searched_ = filled_;
    if (filled_ > longest) return Take(filled_);
    if (stream_.ended()) return Take(0);
    if (filled_ < capacity_) return std::nullopt;
    Reserve(std::min(capacity_ * 2, longest + 1));
  }
}

}  // namespace calve
