#pragma once

#include <ankerl/unordered_dense.h>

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
  [[gnu::always_inline]] uint32_t Intern(std::string_view bytes) {
    const Slot wanted{.key = KeyOf(bytes), .size = static_cast<uint32_t>(bytes.size())};
    const size_t mask = slots_.size() - 1;
    size_t at = HomeOf(wanted.key);
    for (; slots_[at].number != kFree; at = (at + 1) & mask) {
      const Slot& slot = slots_[at];
      if (slot.key != wanted.key || slot.size != wanted.size) continue;
      if (bytes.size() <= sizeof slot.key || (*this)[slot.number] == bytes) return slot.number;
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

  // Up to eight bytes are told apart by their key and size alone. Longer values have a hash for a key.
  [[gnu::always_inline]] static uint64_t KeyOf(std::string_view bytes) {
    const size_t size = bytes.size();
    if (size > sizeof(uint64_t)) return ankerl::unordered_dense::hash<std::string_view>{}(bytes);
    if (size >= sizeof(uint32_t)) {
      uint32_t head = 0;
      uint32_t tail = 0;
      std::memcpy(&head, bytes.data(), sizeof head);
      std::memcpy(&tail, &bytes[size - sizeof tail], sizeof tail);
      return (uint64_t{size == sizeof head ? 0 : tail} << 32) | head;  // So that an int or a long is its own key.
    }
    const auto byte = [&](size_t at) { return uint64_t{static_cast<uint8_t>(bytes[at])}; };
    return size == 0 ? 0 : byte(0) | (byte(size / 2) << 8) | (byte(size - 1) << 16);
  }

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
