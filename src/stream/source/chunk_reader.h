#pragma once

#include <memory>
#include <optional>
#include <string>

#include "stream/source/byte_stream.h"
#include "stream/source/chunk.h"

namespace calve {

// Cuts a stream into chunks of whole records.
class ChunkReader {
 public:
  // `stream` stands at the origin's position. With `may_grow`, a last record without its newline is left unread.
  ChunkReader(ByteStream& stream, std::shared_ptr<Origin> origin, size_t chunk_bytes, bool may_grow);

  // Nothing if no whole record is at hand. A record past the size limit comes cut short, for the decoder to report.
  std::optional<Chunk> Next();

  bool ended() const { return ended_; }

 private:
  void Reserve(size_t capacity);
  Chunk Take(size_t length);

  ByteStream& stream_;
  std::shared_ptr<Origin> origin_;
  size_t chunk_bytes_;
  bool may_grow_;
  bool ended_ = false;

  std::shared_ptr<char[]> buffer_;  // NOLINT(*-avoid-c-arrays)
  size_t capacity_ = 0;
  size_t filled_ = 0;
  size_t searched_ = 0;  // No record ends in this much of the buffer.
};

}  // namespace calve
