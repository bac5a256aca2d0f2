// Compresses records of one width into an ordinary zstd frame (RFC 8878), with no search. Counters, timestamps and keys
// end in the high bytes of the one before, and hashes are followed by the same length. So every record is some new
// bytes and a match one record back, which the format lets a block state once for all.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace calve {

// Where records are thought to lie. Bytes are compared before they are matched, so a wrong guess costs only size.
struct Strides {
  size_t first = 0;
  size_t width = 0;
};

// The frame, which lies in `scratch`. Empty if the records are too few, too narrow or too wide, or repeat nothing.
std::string_view CompressStrides(std::string_view bytes, Strides strides, std::string& scratch);

}  // namespace calve
