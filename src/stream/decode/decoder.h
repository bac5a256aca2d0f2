#pragma once

#include <memory>
#include <optional>
#include <string>

#include "data/arrow_schema.h"
#include "stream/decode/inference.h"
#include "stream/source/chunk.h"

namespace calve {

// The records at the start of a chunk, as columns.
struct Piece {
  std::shared_ptr<const Layout> layout;
  Batch rows;
  int64_t records = 0;
  size_t bytes = 0;
  int64_t lines = 0;
  bool misfit_follows = false;  // The next record does not fit the layout: it has something new, or is bad.
};

// Turns chunks into columns. Each writer has its own.
class Decoder {
 public:
  virtual ~Decoder() = default;

  // Decodes until the chunk ends, a record does not fit, or the piece is full.
  virtual Piece Decode(const Chunk& chunk, const std::shared_ptr<const Layout>& layout, int64_t most_records) = 0;

  // Teaches `inference` the records from byte `from` on, up to the first bad one. If that is the very first, says why.
  virtual std::optional<std::string> Teach(const Chunk& chunk, size_t from, int64_t most_records,
                                           Inference& inference) = 0;
};

// A piece is full at about `most_cells` values and nulls, which bounds what sparse records can take.
std::unique_ptr<Decoder> MakeJsonDecoder(int64_t most_cells);

}  // namespace calve
