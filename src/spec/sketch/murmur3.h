#pragma once

#include <cstdint>
#include <string_view>

namespace calve {

// The first half of MurmurHash3 in its x64 128-bit form.
uint64_t Murmur3Half128(std::string_view bytes, uint64_t seed);

}  // namespace calve
