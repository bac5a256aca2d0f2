#include "data/parquet/hybrid_encoding.h"

#include <algorithm>
#include <cstring>

namespace calve {
namespace {

constexpr size_t kPackedTogether = 8;
constexpr size_t kLongestStretch = 63 * kPackedTogether;  // The most that a header of one byte announces.
constexpr size_t kShortestRunBits = 64;                   // Shorter runs save nothing once compressed.

}  // namespace

template <typename Number>
void AppendBitPacked(std::span<const Number> numbers, int width, std::string& out) {
  const size_t start = out.size();
  const size_t end = start + ((numbers.size() + kPackedTogether - 1) / kPackedTogether * width);
  out.resize(end + sizeof(uint32_t));
  char* next = out.data() + start;
  uint64_t pending = 0;
  int bits = 0;
  for (const Number number : numbers) {
    pending |= uint64_t{number} << bits;
    bits += width;
    if (bits < 32) continue;
    std::memcpy(next, &pending, sizeof(uint32_t));
    next += sizeof(uint32_t);
    pending >>= 32;
    bits -= 32;
  }
  std::memcpy(next, &pending, sizeof(uint32_t));
  out.resize(end);
}

void AppendRun(uint32_t number, size_t count, int width, std::string& out) {
  size_t header = count << 1;
  for (; header >= 0x80; header >>= 7) out += static_cast<char>(header | 0x80);
  out += static_cast<char>(header);
  for (int shift = 0; shift < width; shift += 8) out += static_cast<char>(number >> shift);
}

template <typename Number>
void AppendHybrid(std::span<const Number> numbers, int width, std::string& out) {
  const size_t shortest_run = std::max(kPackedTogether, kShortestRunBits / width);
  const auto run_at = [&](size_t start) {
    if (start + shortest_run > numbers.size() || numbers[start] != numbers[start + shortest_run - 1]) return size_t{0};
    size_t end = start + 1;
    while (end < numbers.size() && numbers[end] == numbers[start]) ++end;
    return end - start >= shortest_run ? end - start : 0;
  };
  while (!numbers.empty()) {
    size_t count = run_at(0);
    if (count > 0) {
      AppendRun(numbers.front(), count, width, out);
    } else {
      count = kPackedTogether;
      while (count < kLongestStretch && count < numbers.size() && run_at(count) == 0) count += kPackedTogether;
      out += static_cast<char>((count / kPackedTogether << 1) | 1);
      count = std::min(count, numbers.size());
      AppendBitPacked(numbers.first(count), width, out);
    }
    numbers = numbers.subspan(count);
  }
}

template void AppendBitPacked(std::span<const uint8_t>, int, std::string&);
template void AppendHybrid(std::span<const uint16_t>, int, std::string&);
template void AppendHybrid(std::span<const uint32_t>, int, std::string&);

}  // namespace calve
