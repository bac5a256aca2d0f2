#include "spec/sketch/murmur3.h"

#include <array>
#include <bit>

namespace calve {
namespace {

using WordPair = std::array<uint64_t, 2>;

// The first 16 bytes, padded with zeros, each word mixed by itself. A word of zeros stays zero.
WordPair ScrambledBlock(std::string_view bytes) {
  constexpr uint64_t kFirst = 0x87C37B91114253D5;
  constexpr uint64_t kSecond = 0x4CF5AD432745937F;
  WordPair words{};
  bytes.copy(reinterpret_cast<char*>(words.data()), sizeof words);
  return {std::rotl(words[0] * kFirst, 31) * kSecond, std::rotl(words[1] * kSecond, 33) * kFirst};
}

uint64_t Avalanche(uint64_t word) {
  word = (word ^ (word >> 33)) * 0xFF51AFD7ED558CCD;
  word = (word ^ (word >> 33)) * 0xC4CEB9FE1A85EC53;
  return word ^ (word >> 33);
}

}  // namespace

uint64_t Murmur3Half128(std::string_view bytes, uint64_t seed) {
  const uint64_t length = bytes.size();
  uint64_t low = seed;
  uint64_t high = seed;
  for (; bytes.size() >= sizeof(WordPair); bytes.remove_prefix(sizeof(WordPair))) {
    const WordPair block = ScrambledBlock(bytes);
    low = ((std::rotl(low ^ block[0], 27) + high) * 5) + 0x52DCE729;
    high = ((std::rotl(high ^ block[1], 31) + low) * 5) + 0x38495AB5;
  }
  const WordPair tail = ScrambledBlock(bytes);
  low ^= tail[0] ^ length;
  high ^= tail[1] ^ length;
  low += high;
  high += low;
  return Avalanche(low) + Avalanche(high);
}

}  // namespace calve
