#pragma once

#include <ankerl/unordered_dense.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace calve {

// From a record's keys to the positions of columns, in the same few steps whatever order the keys come in.
class KeyTable {
 public:
  static constexpr int32_t kAbsent = -1;

  // 16 bytes must be readable at the start of each key.
  [[gnu::always_inline]] int32_t Find(std::string_view key) const {
    if (key.size() >= sizeof(Packed) || slots_.empty()) [[unlikely]] {
      return FindLong(key);
    }
    return slots_[SlotOf(Pack(key))].position;
  }

  void Add(std::string_view key, int32_t position) {
    if (key.size() >= sizeof(Packed)) {
      long_keys_.emplace(key, position);
      return;
    }
    // So sparse that a second probe, which the processor cannot foresee, is rare.
    ++short_keys_;
    if (short_keys_ * (short_keys_ < 64 ? 16 : 4) > slots_.size()) Grow();
    slots_[SlotOf(Pack(key))] = {.key = Pack(key), .position = position};
  }

  size_t size() const { return short_keys_ + long_keys_.size(); }

 private:
  using Word = uint64_t;

  // The bytes of a short key, with its length in the last.
  struct Packed {
    Word low = 0;
    Word high = 0;
  };

  struct Slot {
    Packed key;
    int32_t position = kAbsent;
  };

  struct TextHash : ankerl::unordered_dense::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };

  // The slot that holds the key, or else the free one where it would go.
  [[gnu::always_inline]] size_t SlotOf(Packed key) const {
    for (size_t at = ((key.low ^ (key.high * 0xD6E8FEB86659FD93)) * 0x9E3779B97F4A7C15) >> shift_;; ++at) {
      const Slot& slot = slots_[at & mask_];
      if (((slot.key.low ^ key.low) | (slot.key.high ^ key.high)) == 0 || slot.position == kAbsent) return at & mask_;
    }
  }

  [[gnu::noinline]] int32_t FindLong(std::string_view key) const {
    const auto found = long_keys_.find(key);
    return found != long_keys_.end() ? found->second : kAbsent;
  }

  void Grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::max<size_t>(slots_.size() * 2, 16)));
    mask_ = slots_.size() - 1;
    shift_ = std::countl_zero(mask_);
    for (const Slot& slot : old) {
      if (slot.position != kAbsent) slots_[SlotOf(slot.key)] = slot;
    }
  }

  static Packed Pack(std::string_view key) {
    static constexpr std::array<unsigned char, 32> kMask = {255, 255, 255, 255, 255, 255, 255, 255,
                                                            255, 255, 255, 255, 255, 255, 255, 255};
    const auto load = [](const void* at) {
      Word word = 0;
      std::memcpy(&word, at, sizeof word);
      return word;
    };
    const unsigned char* mask = kMask.data() + 16 - key.size();
    return {.low = load(key.data()) & load(mask), .high = (load(key.data() + 8) & load(mask + 8)) | (key.size() << 56)};
  }

  std::vector<Slot> slots_;
  size_t mask_ = 0;
  int shift_ = 0;
  size_t short_keys_ = 0;
  ankerl::unordered_dense::map<std::string, int32_t, TextHash, std::equal_to<>> long_keys_;
};

}  // namespace calve
