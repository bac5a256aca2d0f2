#pragma once

#include <ankerl/unordered_dense.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace calve {

// Numbers distinct byte strings from 0 as they come.
class Dictionary {
 public:
  // `is_padded` promises 8 readable bytes at the start of `bytes`.
  [[gnu::always_inline]] uint32_t Intern(std::string_view bytes, bool is_padded = false) {
    const Slot wanted{.key = KeyOf(bytes, is_padded), .size = static_cast<uint32_t>(bytes.size())};
    const size_t mask = slots_.size() - 1;
    size_t at = HomeOf(wanted.key);
    for (; slots_[at].number != kFree; at = (at + 1) & mask) {
      const Slot& slot = slots_[at];
      if (slot.key != wanted.key || slot.size != wanted.size) continue;
      if (bytes.size() <= sizeof slot.key || AreEqual((*this)[slot.number].data(), bytes)) return slot.number;
    }
    return Add(bytes, wanted, at);
  }

  std::string_view operator[](uint32_t number) const {
    return {bytes_.data() + starts_[number], starts_[number + 1] - starts_[number]};
  }

  uint32_t size() const { return static_cast<uint32_t>(starts_.size() - 1); }
  int64_t value_bytes() const { return std::ssize(bytes_); }
  size_t memory() const {
    return bytes_.capacity() + (starts_.capacity() * sizeof(size_t)) + (slots_.size() * sizeof(Slot));
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;
  static constexpr size_t kCachedSlots = 32768;
  static constexpr size_t kLongSearch = 64;

  struct Slot {
    uint64_t key = 0;
    uint32_t size = 0;
    uint32_t number = kFree;
  };

  // Words that together cover a value of 9 to 32 bytes. Mixed sizes would make any branch here hard to foresee.
  using Words = std::array<uint64_t, 4>;
  [[gnu::always_inline]] static Words WordsOf(const char* value, size_t size) {
    const size_t last = size - sizeof(uint64_t);
    return {WordAt(value), WordAt(value + std::min<size_t>(8, last)), WordAt(value + std::min<size_t>(16, last)),
            WordAt(value + last)};
  }

  [[gnu::always_inline]] static uint64_t WordAt(const char* at) {
    uint64_t word = 0;
    std::memcpy(&word, at, sizeof word);
    return word;
  }

  // For values of one size, over 8 bytes.
  [[gnu::always_inline]] static bool AreEqual(const char* known, std::string_view bytes) {
    if (bytes.size() > sizeof(Words)) return std::memcmp(known, bytes.data(), bytes.size()) == 0;
    const Words a = WordsOf(known, bytes.size());
    const Words b = WordsOf(bytes.data(), bytes.size());
    return ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3])) == 0;
  }

  // Up to eight bytes are their own key, and are told apart by it and their size. Longer values have a hash for a key.
  [[gnu::always_inline]] static uint64_t KeyOf(std::string_view bytes, bool is_padded) {
    const size_t size = bytes.size();
    if (size > sizeof(Words)) return ankerl::unordered_dense::hash<std::string_view>{}(bytes);
    if (size > sizeof(uint64_t)) {
      const Words words = WordsOf(bytes.data(), size);
      return Fold(words[0] ^ kSalts[0], words[1] ^ kSalts[1]) + Fold(words[2] ^ kSalts[2], words[3] ^ kSalts[3]);
    }
    if (is_padded) return WordAt(bytes.data()) & ~(~uint64_t{0} << (4 * size) << (4 * size));
    uint64_t key = 0;
    if (size > 0) std::memcpy(&key, bytes.data(), size);
    return key;
  }

  static uint64_t Fold(uint64_t a, uint64_t b) {
    const auto product = static_cast<unsigned __int128>(a) * b;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  }
  static constexpr Words kSalts = {0x243F6A8885A308D3, 0x13198A2E03707344, 0xA4093822299F31D0,
                                   0x082EFA98EC4E6C89};  // Pi.

  size_t HomeOf(uint64_t key) const { return (key * multiplier_) >> shift_; }

  [[gnu::noinline]] uint32_t Add(std::string_view bytes, Slot slot, size_t at) {
    slot.number = size();
    slots_[at] = slot;
    bytes_ += bytes;
    starts_.push_back(bytes_.size());
    // Each multiplier crowds the multiples of some numbers together, so a long search changes it.
    const bool is_crowded =
        ((at - HomeOf(slot.key)) & (slots_.size() - 1)) > kLongSearch && slots_.size() < 16 * starts_.size();
    if (is_crowded) multiplier_ = ankerl::unordered_dense::hash<uint64_t>{}(multiplier_) | 1;
    // A sparse table keeps the search loop predictable, which is worth less than room once it has outgrown the cache.
    if (is_crowded || starts_.size() * (slots_.size() < kCachedSlots ? 4 : 2) > slots_.size()) Grow();
    return slot.number;
  }

  void Grow() {
    std::vector<Slot> larger(slots_.size() * 2);
    --shift_;
    size_t taken = 0;
    for (const Slot slot : slots_) {  // With no branch, which could not be foreseen.
      slots_[taken] = slot;
      taken += slot.number != kFree ? 1 : 0;
    }
    for (const Slot& slot : std::span(slots_).first(taken)) {
      size_t at = HomeOf(slot.key);
      while (larger[at].number != kFree) at = (at + 1) & (larger.size() - 1);
      larger[at] = slot;
    }
    slots_ = std::move(larger);
  }

  std::string bytes_;
  std::vector<size_t> starts_ = {0};
  std::vector<Slot> slots_ = std::vector<Slot>(128);
  uint64_t multiplier_ = 0x9E3779B97F4A7C15;  // By the golden ratio, numbers that lie close hardly ever collide.
  int shift_ = 57;                            // Leaves as many bits as number a slot.
};

}  // namespace calve
