#pragma once

#include <memory>
#include <optional>

#include "stream/source/byte_stream.h"
#include "stream/source/chunk.h"

namespace calve {

// Cuts one input into chunks of whole records.
class ChunkReader {
 public:
  virtual ~ChunkReader() = default;

  // Nothing if no whole record is at hand.
  virtual std::optional<Chunk> Next() = 0;
  virtual bool ended() const = 0;
};

// `stream` stands at the origin's position. With `may_grow`, a last record without its newline is left unread.
std::unique_ptr<ChunkReader> ReadTextChunks(std::shared_ptr<ByteStream> stream, std::shared_ptr<Origin> origin,
                                            size_t chunk_bytes, bool may_grow);

// Parquet, ORC or Avro, from the row at the origin's position.
std::unique_ptr<ChunkReader> ReadRowChunks(Storage& storage, std::shared_ptr<Origin> origin);

// The whole file as one row, unless the origin's position is past it.
std::unique_ptr<ChunkReader> ReadFileAsRow(Storage& storage, std::shared_ptr<Origin> origin);

}  // namespace calve
