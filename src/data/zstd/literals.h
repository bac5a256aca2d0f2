#pragma once

#include <cstddef>
#include <string_view>

namespace calve {

inline constexpr size_t kMostLiterals = 64 << 10;
inline constexpr size_t kLiteralsHeaderBytes = 3;

// Writes the literals section of a zstd block (RFC 8878, 3.1.1.3.1) and gives its end. ASCII gets a Huffman code where
// that is shorter. The section is at most a header longer than `bytes`, and 256 more bytes may be touched.
char* WriteLiterals(std::string_view bytes, char* out);

}  // namespace calve
