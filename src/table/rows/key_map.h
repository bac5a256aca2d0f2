#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "data/row_place.h"

namespace calve {

// How many keys ahead to announce with Prefetch().
inline constexpr int64_t kPrefetchDistance = 8;

// What a map holds for a key. The version's bytes last until the map is next changed.
struct KeyEntry {
  RowPlace place;
  std::string_view version;
};

// A hash table from the bytes of RowKeys to places. An integer key takes at most 32 bytes, while growing too; a longer
// key, or one with a version, takes about its own length more. Any number of threads may read one.
class KeyMap {
 public:
  // Nothing is erased by key. Entries whose place fails `is_live` are dropped whenever room is needed.
  explicit KeyMap(std::function<bool(RowPlace)> is_live = nullptr);
  KeyMap(KeyMap&& other) noexcept;
  KeyMap& operator=(KeyMap&& other) noexcept;
  ~KeyMap();

  // Returns the place that the key had before.
  std::optional<RowPlace> Put(std::string_view key, RowPlace place, std::string_view version = {});

  std::optional<KeyEntry> Find(std::string_view key) const;

  void ForEach(const std::function<void(std::string_view key, KeyEntry)>& visit) const;

  // Announces a Put() or Find() a few calls ahead.
  void Prefetch(std::string_view key) const;

  // Grows at once for so many more keys, by about kBytesPerKey for each.
  void Reserve(int64_t more);
  static constexpr int64_t kBytesPerKey = 30;

  // Drops every entry that is not live.
  void Sweep();

  int64_t memory() const { return memory_; }

 private:
  class Shard;
  void Rebuild(Shard& shard, size_t more = 0);

  std::function<bool(RowPlace)> is_live_;
  std::vector<Shard> shards_;  // Each grows by itself, so that two copies of the whole never exist.
  int64_t memory_ = 0;
};

}  // namespace calve
