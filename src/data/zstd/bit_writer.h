#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace calve {

// Writes a zstd bit stream, which is read from its end. It may touch 8 bytes past what it has written.
class BitWriter {
 public:
  static_assert(std::endian::native == std::endian::little);

  // So many bits may be added between flushes.
  static constexpr int kCapacity = 56;

  explicit BitWriter(char* out) : out_(out) {}

  // `value` has no bit past the first `count`.
  [[gnu::always_inline]] void Add(uint64_t value, uint32_t count) {
    pending_ |= value << count_;
    count_ += count;
  }

  [[gnu::always_inline]] void Flush() {
    std::memcpy(out_, &pending_, sizeof pending_);
    out_ += count_ / 8;
    pending_ >>= count_ & ~7U;
    count_ &= 7;
  }

  // Marks where the reader starts, and gives the end of the bytes.
  char* Close() {
    Flush();
    Add(1, 8 - count_);
    Flush();
    return out_;
  }

 private:
  char* out_;
  uint64_t pending_ = 0;
  uint32_t count_ = 0;
};

// Writes the low `count` bytes of a header. It touches 8, so what follows must be written afterwards.
inline char* PutHeader(uint64_t fields, size_t count, char* out) {
  std::memcpy(out, &fields, sizeof fields);
  return out + count;
}

}  // namespace calve
