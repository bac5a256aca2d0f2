#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace calve {

// How the last records spelled each key of a struct, and which key came next. The next record mostly does the same, and
// to check a guess is much quicker than to find a key's end and look it up.
struct KeyOrder {
  struct Key {
    std::array<char, 32> lead{};  // From after the comma or brace to the value, as in ` "id": `.
    uint32_t unused_bytes = 0;    // A bit for each byte past the lead.
    uint32_t size = 0;            // 0 until a lead that fits has been seen.
    int32_t next = 0;
  };

  std::vector<Key> keys;  // By position. Empty until first used.
  int32_t first = 0;
};

}  // namespace calve
