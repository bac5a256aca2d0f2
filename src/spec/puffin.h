#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/table_metadata.h"

// Puffin files, to and from bytes. Faults in them are kInvalid errors that name the file.
namespace calve {

struct PuffinBlob {
  StatisticsBlob about;
  int64_t offset = 0;
  int64_t length = 0;
  std::string codec;  // Empty, "zstd" or "lz4".
};

// Builds one file in memory.
class PuffinWriter {
 public:
  PuffinWriter();

  // Compresses with zstd if asked.
  PuffinBlob Add(StatisticsBlob about, std::string_view bytes, bool compress);

  struct Result {
    std::string bytes;
    int64_t footer_size = 0;
  };
  Result Finish();

 private:
  std::string bytes_;
  std::vector<PuffinBlob> blobs_;
};

// Gives `length` bytes of the file at `offset`.
using ReadRange = std::function<std::string(int64_t offset, int64_t length)>;

std::vector<PuffinBlob> ReadPuffinFooter(const ReadRange& read, int64_t file_size, std::string_view location);

// Decompressed.
std::string ReadPuffinBlob(const ReadRange& read, const PuffinBlob& blob, std::string_view location);

}  // namespace calve
