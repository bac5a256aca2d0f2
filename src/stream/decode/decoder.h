#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "data/arrow_schema.h"
#include "stream/columns/inference.h"
#include "stream/format/changes.h"
#include "stream/query/stream_query.h"
#include "stream/source/chunk.h"

namespace calve {

class RecordReader;
class RowDecoder;

// A stretch at the start of a chunk.
struct Extent {
  size_t size = 0;
  int64_t lines = 0;
};

// The records at the start of a chunk, as columns.
struct Piece {
  std::shared_ptr<const Layout> layout;
  Batch rows;                              // Null if the records give none.
  std::shared_ptr<const Changes> changes;  // Null unless the table is keyed and the records give some.
  int64_t records = 0;
  Extent extent;
  bool misfit_follows = false;  // The next record does not fit the layout: it has something new, or is bad.

  // Under a query, what it has made of the rows, or why it could not. Neither until it has been asked.
  std::optional<std::vector<QueryRows>> results;
  std::optional<Error> query_error;
};

struct BadRecord {
  Refusal refusal;
  std::string raw;
  std::shared_ptr<const InputFormat> format;  // All else that decoding it again takes.
  Extent extent;
  bool is_too_large = false;  // It cannot be passed over, since its end is not known or it could not be kept.
};

// Turns chunks of any format into columns. Each writer has its own.
class Decoder {
 public:
  // A piece is full at about `most_cells` values and nulls, which bounds what sparse records can take.
  explicit Decoder(int64_t most_cells);
  ~Decoder();
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  // Decodes until the chunk ends, a record does not fit, or the piece is full.
  Piece Decode(const Chunk& chunk, const std::shared_ptr<const Layout>& layout, int64_t most_records);

  // Teaches `inference` the records from the misfit at `from` on, up to the first bad one. Returns the misfit, which is
  // bad unless the layout has changed.
  BadRecord Teach(const Chunk& chunk, size_t from, int64_t most_records, Inference& inference);

 private:
  RecordReader& Open(const Chunk& chunk, size_t from, const FormatOptions& options);

  int64_t most_cells_;
  std::unique_ptr<RowDecoder> rows_;
  std::map<Framing, std::unique_ptr<RecordReader>> readers_;
};

}  // namespace calve
