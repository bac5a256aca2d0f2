#pragma once

#include <ankerl/unordered_dense.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace calve {

// Numbers distinct byte strings from 0 as they come.
class Dictionary {
 public:
  uint32_t Intern(std::string_view bytes) {
    const auto hash = static_cast<uint32_t>(ankerl::unordered_dense::hash<std::string_view>{}(bytes));
    const size_t mask = slots_.size() - 1;
    size_t at = hash & mask;
    for (; slots_[at].number != kFree; at = (at + 1) & mask) {
      if (slots_[at].hash == hash && (*this)[slots_[at].number] == bytes) return slots_[at].number;
    }
    return Add(bytes, hash, at);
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

  struct Slot {
    uint32_t hash = 0;
    uint32_t number = kFree;
  };

  [[gnu::noinline]] uint32_t Add(std::string_view bytes, uint32_t hash, size_t at) {
    const uint32_t number = size();
    slots_[at] = {.hash = hash, .number = number};
    bytes_ += bytes;
    starts_.push_back(bytes_.size());
    if (starts_.size() * 4 > slots_.size()) Grow();  // A sparse table keeps the search loop predictable.
    return number;
  }

  void Grow() {
    std::vector<Slot> larger(slots_.size() * 2);
    for (const Slot& slot : slots_) {
      if (slot.number == kFree) continue;
      size_t at = slot.hash & (larger.size() - 1);
      while (larger[at].number != kFree) at = (at + 1) & (larger.size() - 1);
      larger[at] = slot;
    }
    slots_ = std::move(larger);
  }

  std::string bytes_;
  std::vector<size_t> starts_ = {0};
  std::vector<Slot> slots_ = std::vector<Slot>(128);
};

}  // namespace calve
