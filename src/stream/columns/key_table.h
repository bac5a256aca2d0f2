#pragma once

#include <ankerl/unordered_dense.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace calve {

// From a record's keys to the positions of columns, in the same few steps whatever order the keys come in.
class KeyTable {
 public:
  static constexpr int32_t kAbsent = -1;

  // 16 bytes must be readable at the start of each key.
  int32_t Find(std::string_view key) const {
    if (key.size() < sizeof(Word) * 2) [[likely]] {
      const auto found = short_keys_.find(Pack(key));
      return found != short_keys_.end() ? found->second : kAbsent;
    }
    const auto found = long_keys_.find(key);
    return found != long_keys_.end() ? found->second : kAbsent;
  }

  void Add(std::string_view key, int32_t position) {
    if (key.size() < sizeof(Word) * 2) {
      short_keys_.emplace(Pack(key), position);
    } else {
      long_keys_.emplace(key, position);
    }
  }

  size_t size() const { return short_keys_.size() + long_keys_.size(); }

 private:
  using Word = uint64_t;

  // The bytes of a short key, with its length in the last.
  struct Packed {
    Word low;
    Word high;
    bool operator==(const Packed&) const = default;
  };

  // NOLINTBEGIN(readability-identifier-naming)
  struct PackedHash {
    using is_avalanching = void;
    uint64_t operator()(const Packed& key) const {
      const __uint128_t product =
          static_cast<__uint128_t>(key.low ^ 0x9E3779B97F4A7C15) * (key.high ^ 0xD6E8FEB86659FD93);
      return static_cast<Word>(product) ^ static_cast<Word>(product >> 64);
    }
  };
  struct TextHash : ankerl::unordered_dense::hash<std::string_view> {
    using is_transparent = void;
  };
  // NOLINTEND(readability-identifier-naming)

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

  ankerl::unordered_dense::map<Packed, int32_t, PackedHash> short_keys_;
  ankerl::unordered_dense::map<std::string, int32_t, TextHash, std::equal_to<>> long_keys_;
};

}  // namespace calve
