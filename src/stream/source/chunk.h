#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "storage/storage.h"
#include "stream/progress/position.h"

namespace calve {

// Keeps a position's counts and checksums as bytes go by, whatever pieces they come in.
class Fingerprinter {
 public:
  void Add(std::string_view bytes, int64_t lines);

  FilePosition& position() { return position_; }
  const FilePosition& position() const { return position_; }

 private:
  FilePosition position_;
  std::string head_;
  std::string tail_;
};

// One input: a file or a pipe.
struct Origin {
  std::string name;  // As the user knows it.

  // The file when it was opened. A pipe has none, and its position is not recorded.
  std::optional<FileInfo> file;

  // How far its records have been taken into checkpoints. Only the writer whose turn it is may touch this.
  Fingerprinter taken;
};

// Parsers may read this many bytes past the end of a chunk.
inline constexpr size_t kChunkPadding = 64;

// Whole records from one input, not yet decoded.
struct Chunk {
  std::shared_ptr<Origin> origin;
  std::shared_ptr<char[]> buffer;  // NOLINT(*-avoid-c-arrays)
  std::string_view text;           // What remains to be taken.
  bool ends_file = false;
};

}  // namespace calve
