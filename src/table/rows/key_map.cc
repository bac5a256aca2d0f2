#include "table/rows/key_map.h"

#include <ankerl/unordered_dense.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <utility>

#include "base/error.h"

namespace calve {
namespace {

constexpr int kShardBits = 6;
constexpr size_t kInlineKeyBytes = 9;  // What RowKeys makes of an integer.

uint64_t HashKey(std::string_view key) { return ankerl::unordered_dense::hash<std::string_view>{}(key); }
size_t ShardOfHash(uint64_t hash) { return hash >> (64 - kShardBits); }

uint32_t LoadWord(const char* bytes) {
  uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

}  // namespace

// Without padding, which would be a tenth of the table.
struct [[gnu::packed]] KeySlot {
  static constexpr uint8_t kEmpty = 0;
  static constexpr uint8_t kLong = 0xFF;

  std::array<char, kInlineKeyBytes> bytes{};  // A short key, or a long one's hash and its offset among the long keys.
  uint8_t kind = kEmpty;                      // For a short key, its length and one.
  uint32_t file = 0;
  uint32_t row = 0;

  RowPlace place() const { return {.file = file, .row = row}; }
};

// Linear probing, from three to four fifths full.
class KeyMap::Shard {
 public:
  bool HasRoomFor(size_t more) const { return (used_ + more) * 5 <= slots_.size() * 4; }
  int64_t memory() const { return static_cast<int64_t>((slots_.size() * sizeof(KeySlot)) + long_keys_.capacity()); }
  void Prefetch(uint32_t hash) const { __builtin_prefetch(slots_.data() + Home(hash)); }

  std::optional<RowPlace> Find(std::string_view key, uint32_t hash) const {
    if (slots_.empty()) return std::nullopt;
    const KeySlot& slot = slots_[Probe(key, hash)];
    return slot.kind == KeySlot::kEmpty ? std::nullopt : std::optional(slot.place());
  }

  std::optional<RowPlace> Put(std::string_view key, uint32_t hash, RowPlace place) {
    KeySlot& slot = slots_[Probe(key, hash)];
    std::optional<RowPlace> before;
    if (slot.kind == KeySlot::kEmpty) {
      Store(slot, key, hash);
      ++used_;
    } else {
      before = slot.place();
    }
    slot.file = place.file;
    slot.row = place.row;
    return before;
  }

  void Rebuild(const std::function<bool(RowPlace)>& is_live, size_t more = 0) {
    std::vector<bool> kept(slots_.size());
    size_t count = 0;
    for (size_t at = 0; at < slots_.size(); ++at) {
      kept[at] = slots_[at].kind != KeySlot::kEmpty && (!is_live || is_live(slots_[at].place()));
      count += kept[at] ? 1 : 0;
    }
    Shard next;
    next.slots_.resize(std::max<size_t>((count + more) * 5 / 3, 8));
    for (size_t at = 0; at < slots_.size(); ++at) {
      if (!kept[at]) continue;
      const KeySlot& slot = slots_[at];
      const std::string_view key = KeyOf(slot);
      const bool is_long = slot.kind == KeySlot::kLong;
      const uint32_t hash = is_long ? LoadWord(slot.bytes.data()) : HashKey(key);
      size_t to = next.Home(hash);
      while (next.slots_[to].kind != KeySlot::kEmpty) to = next.After(to);
      next.slots_[to] = slot;
      if (is_long) next.Store(next.slots_[to], key, hash);
    }
    next.used_ = count;
    *this = std::move(next);
  }

 private:
  size_t Home(uint32_t hash) const { return (uint64_t{hash} * slots_.size()) >> 32; }
  size_t After(size_t at) const { return at + 1 == slots_.size() ? 0 : at + 1; }

  std::string_view KeyOf(const KeySlot& slot) const {
    if (slot.kind != KeySlot::kLong) return {slot.bytes.data(), slot.kind - size_t{1}};
    const char* stored = long_keys_.data() + LoadWord(slot.bytes.data() + sizeof(uint32_t));
    return {stored + sizeof(uint32_t), LoadWord(stored)};
  }

  // The slot that holds the key, or the empty one where it belongs.
  size_t Probe(std::string_view key, uint32_t hash) const {
    KeySlot wanted;
    const bool is_long = key.size() > kInlineKeyBytes;
    wanted.kind = is_long ? KeySlot::kLong : static_cast<uint8_t>(key.size() + 1);
    if (!is_long) std::ranges::copy(key, wanted.bytes.begin());
    for (size_t at = Home(hash);; at = After(at)) {
      const KeySlot& slot = slots_[at];
      if (slot.kind == KeySlot::kEmpty) return at;
      if (slot.kind != wanted.kind) continue;
      if (is_long ? LoadWord(slot.bytes.data()) == hash && KeyOf(slot) == key : slot.bytes == wanted.bytes) return at;
    }
  }

  void Store(KeySlot& slot, std::string_view key, uint32_t hash) {
    if (key.size() <= kInlineKeyBytes) {
      std::ranges::copy(key, slot.bytes.begin());
      slot.kind = static_cast<uint8_t>(key.size() + 1);
    } else {
      const size_t end = long_keys_.size() + sizeof(uint32_t) + key.size();
      if (end > UINT32_MAX) Fail(ErrorKind::kIo, "the keys are too long to be indexed");
      if (end > long_keys_.capacity()) long_keys_.reserve(end + (end / 4));
      const std::array<uint32_t, 2> hash_and_offset = {hash, static_cast<uint32_t>(long_keys_.size())};
      const auto length = static_cast<uint32_t>(key.size());
      long_keys_.append_range(std::string_view(reinterpret_cast<const char*>(&length), sizeof length));
      long_keys_.append_range(key);
      std::memcpy(slot.bytes.data(), hash_and_offset.data(), sizeof hash_and_offset);
      slot.kind = KeySlot::kLong;
    }
  }

  std::vector<KeySlot> slots_;
  std::vector<char> long_keys_;  // Each after its length.
  size_t used_ = 0;
};

KeyMap::KeyMap(std::function<bool(RowPlace)> is_live) : is_live_(std::move(is_live)), shards_(1 << kShardBits) {}
KeyMap::KeyMap(KeyMap&& other) noexcept = default;
KeyMap& KeyMap::operator=(KeyMap&& other) noexcept = default;
KeyMap::~KeyMap() = default;

std::optional<RowPlace> KeyMap::Put(std::string_view key, RowPlace place) {
  const uint64_t hash = HashKey(key);
  Shard& shard = shards_[ShardOfHash(hash)];
  if (!shard.HasRoomFor(1)) shard.Rebuild(is_live_);
  return shard.Put(key, hash, place);
}

std::optional<RowPlace> KeyMap::Find(std::string_view key) const {
  const uint64_t hash = HashKey(key);
  return shards_[ShardOfHash(hash)].Find(key, hash);
}

void KeyMap::Prefetch(std::string_view key) const {
  const uint64_t hash = HashKey(key);
  shards_[ShardOfHash(hash)].Prefetch(hash);
}

void KeyMap::Reserve(int64_t more) {
  const size_t each = more >> kShardBits;
  for (Shard& shard : shards_) {
    if (!shard.HasRoomFor(each)) shard.Rebuild(is_live_, each);
  }
}

void KeyMap::Sweep() {
  for (Shard& shard : shards_) shard.Rebuild(is_live_);
}

int64_t KeyMap::memory() const {
  int64_t bytes = 0;
  for (const Shard& shard : shards_) bytes += shard.memory();
  return bytes;
}

}  // namespace calve
