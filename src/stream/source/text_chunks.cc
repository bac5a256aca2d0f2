#include <algorithm>
#include <cstring>
#include <utility>

#include "base/limits.h"
#include "stream/format/framing.h"
#include "stream/source/chunk_reader.h"

namespace calve {
namespace {

class TextChunks final : public ChunkReader {
 public:
  TextChunks(std::shared_ptr<ByteStream> stream, std::shared_ptr<Origin> origin, size_t chunk_bytes, bool may_grow)
      : stream_(std::move(stream)),
        origin_(std::move(origin)),
        chunk_bytes_(chunk_bytes),
        may_grow_(may_grow),
        preamble_(std::max<int64_t>(origin_->format->preamble_bytes - origin_->taken.position().bytes, 0)) {}

  std::optional<Chunk> Next() override {
    if (ended_) return std::nullopt;
    if (preamble_ > 0) return TakePreamble();
    if (!buffer_) Reserve(NextCapacity());
    const auto longest = static_cast<size_t>(ProcessLimits().record_bytes) + 2;  // With CR LF.
    while (true) {
      // One read, so that a slow pipe cannot hold back the records that have come.
      const size_t count = stream_->Read({buffer_.get() + filled_, capacity_ - filled_});
      filled_ += count;
      if (stream_->ended() && (!may_grow_ || stream_->is_final())) return Take(filled_);
      const size_t whole = count > 0 ? WholeRecordBytes(*origin_->format, {buffer_.get(), filled_}) : 0;
      if (whole > 0) return Take(whole);
      if (filled_ > longest) {
        Chunk start = Take(filled_);
        start.is_cut = true;
        return start;
      }
      if (stream_->ended()) return Take(0);
      if (filled_ < capacity_) return std::nullopt;
      Reserve(std::min(capacity_ * 2, longest + 1));
    }
  }

  bool ended() const override { return ended_; }

 private:
  size_t NextCapacity() const { return std::min<size_t>(chunk_bytes_, stream_->remaining().value_or(chunk_bytes_)); }

  // Detection has read it already, so it is at hand.
  Chunk TakePreamble() {
    Chunk chunk = ChunkOf(origin_, ReadUpTo(*stream_, std::exchange(preamble_, 0)));
    chunk.is_preamble = true;
    return chunk;
  }

  void Reserve(size_t capacity) {
    auto larger = std::make_shared_for_overwrite<char[]>(capacity + kChunkPadding);  // NOLINT(*-avoid-c-arrays)
    std::copy_n(buffer_.get(), filled_, larger.get());
    buffer_ = std::move(larger);
    capacity_ = capacity;
  }

  Chunk Take(size_t length) {
    Chunk chunk{.origin = origin_, .buffer = std::exchange(buffer_, nullptr)};
    chunk.text = {chunk.buffer.get(), length};
    const size_t rest = std::exchange(filled_, 0) - length;
    ended_ = stream_->ended();
    chunk.ends_file = ended_ && rest == 0;
    if (!ended_) {
      Reserve(rest + NextCapacity());
      std::copy_n(chunk.buffer.get() + length, rest, buffer_.get());
      filled_ = rest;
    }
    std::memset(chunk.buffer.get() + length, ' ', kChunkPadding);
    return chunk;
  }

  std::shared_ptr<ByteStream> stream_;
  std::shared_ptr<Origin> origin_;
  size_t chunk_bytes_;
  bool may_grow_;
  size_t preamble_;
  bool ended_ = false;

  std::shared_ptr<char[]> buffer_;  // NOLINT(*-avoid-c-arrays)
  size_t capacity_ = 0;
  size_t filled_ = 0;
};

}  // namespace

std::unique_ptr<ChunkReader> ReadTextChunks(std::shared_ptr<ByteStream> stream, std::shared_ptr<Origin> origin,
                                            size_t chunk_bytes, bool may_grow) {
  return std::make_unique<TextChunks>(std::move(stream), std::move(origin), chunk_bytes, may_grow);
}

}  // namespace calve
