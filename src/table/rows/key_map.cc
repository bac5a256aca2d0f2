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

// An integer's key is a constant byte and a word. Folding one product would leave the top bits of a count too regular.
uint64_t HashKey(std::string_view key) {
  if (key.size() != kInlineKeyBytes) return ankerl::unordered_dense::hash<std::string_view>{}(key);
  uint64_t word = 0;
  std::memcpy(&word, key.data() + 1, sizeof word);
  const ankerl::unordered_dense::hash<uint64_t> mix;
  return mix(mix(word) ^ static_cast<uint8_t>(key.front()));
}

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

  // A short key with no version, or else the key's hash and the offset of its record.
  std::array<char, kInlineKeyBytes> bytes{};
  uint8_t kind = kEmpty;  // For a short key, its length and one.
  uint32_t file = 0;
  uint32_t row = 0;

  RowPlace place() const { return {.file = file, .row = row}; }
};

// Linear probing, from three to four fifths full.
class KeyMap::Shard {
 public:
  bool HasRoomFor(size_t more) const { return (used_ + more) * 5 <= slots_.size() * 4; }
  bool IsWasteful() const { return waste_ > slots_.size() + (records_.size() / 2); }
  int64_t memory() const { return static_cast<int64_t>((slots_.size() * sizeof(KeySlot)) + records_.capacity()); }
  void Prefetch(uint32_t hash) const { __builtin_prefetch(slots_.data() + Home(hash)); }

  std::optional<KeyEntry> Find(std::string_view key, uint32_t hash) const {
    if (slots_.empty()) return std::nullopt;
    const KeySlot& slot = slots_[Probe(key, hash)];
    if (slot.kind == KeySlot::kEmpty) return std::nullopt;
    return KeyEntry{.place = slot.place(), .version = VersionOf(slot)};
  }

  std::optional<RowPlace> Put(std::string_view key, uint32_t hash, const KeyEntry& entry) {
    KeySlot& slot = slots_[Probe(key, hash)];
    std::optional<RowPlace> before;
    if (slot.kind == KeySlot::kEmpty) {
      Store(slot, key, hash, entry.version);
      ++used_;
    } else {
      before = slot.place();
      SetVersion(slot, key, hash, entry.version);
    }
    slot.file = entry.place.file;
    slot.row = entry.place.row;
    return before;
  }

  void ForEach(const std::function<void(std::string_view, KeyEntry)>& visit) const {
    for (const KeySlot& slot : slots_) {
      if (slot.kind != KeySlot::kEmpty) visit(KeyOf(slot), {.place = slot.place(), .version = VersionOf(slot)});
    }
  }

  void Rebuild(const std::function<bool(RowPlace)>& is_live, size_t more) {
    std::vector<uint32_t> kept(used_ + 1);
    size_t found = 0;
    for (uint32_t at = 0; at < slots_.size(); ++at) {  // With no branch, which could not be foreseen.
      kept[found] = at;
      found += slots_[at].kind != KeySlot::kEmpty ? 1 : 0;
    }
    kept.resize(found);
    if (is_live) std::erase_if(kept, [&](uint32_t at) { return !is_live(slots_[at].place()); });
    Shard next;
    next.slots_.resize(std::max<size_t>((kept.size() + more) * 5 / 3, 8));
    for (const uint32_t at : kept) {
      const KeySlot& slot = slots_[at];
      const std::string_view key = KeyOf(slot);
      const bool is_long = slot.kind == KeySlot::kLong;
      const uint32_t hash = is_long ? LoadWord(slot.bytes.data()) : HashKey(key);
      size_t to = next.Home(hash);
      while (next.slots_[to].kind != KeySlot::kEmpty) to = next.After(to);
      next.slots_[to] = slot;
      if (is_long) next.Store(next.slots_[to], key, hash, VersionOf(slot));
    }
    next.used_ = kept.size();
    *this = std::move(next);
  }

 private:
  size_t Home(uint32_t hash) const { return (uint64_t{hash} * slots_.size()) >> 32; }
  size_t After(size_t at) const { return at + 1 == slots_.size() ? 0 : at + 1; }

  static std::string_view SizedAt(const char* stored) { return {stored + sizeof(uint32_t), LoadWord(stored)}; }

  std::string_view KeyOf(const KeySlot& slot) const {
    if (slot.kind != KeySlot::kLong) return {slot.bytes.data(), slot.kind - size_t{1}};
    return SizedAt(records_.data() + LoadWord(slot.bytes.data() + sizeof(uint32_t)));
  }

  std::string_view VersionOf(const KeySlot& slot) const {
    if (slot.kind != KeySlot::kLong) return {};
    const std::string_view key = KeyOf(slot);
    return SizedAt(key.data() + key.size());
  }

  // The slot that holds the key, or the empty one where it belongs.
  size_t Probe(std::string_view key, uint32_t hash) const {
    for (size_t at = Home(hash);; at = After(at)) {
      const KeySlot& slot = slots_[at];
      if (slot.kind == KeySlot::kEmpty) return at;
      if (slot.kind == KeySlot::kLong) {
        if (LoadWord(slot.bytes.data()) == hash && KeyOf(slot) == key) return at;
      } else if (key.size() == kInlineKeyBytes) {  // A comparison of a constant size is no call.
        if (slot.kind > kInlineKeyBytes && std::memcmp(slot.bytes.data(), key.data(), kInlineKeyBytes) == 0) return at;
      } else if (KeyOf(slot) == key) {
        return at;
      }
    }
  }

  void SetVersion(KeySlot& slot, std::string_view key, uint32_t hash, std::string_view version) {
    const std::string_view old = VersionOf(slot);
    if (old.size() != version.size()) {
      if (slot.kind == KeySlot::kLong) waste_ += (2 * sizeof(uint32_t)) + key.size() + old.size();
      Store(slot, key, hash, version);
    } else if (!version.empty()) {
      std::ranges::copy(version, records_.begin() + (old.data() - records_.data()));
    }
  }

  void Store(KeySlot& slot, std::string_view key, uint32_t hash, std::string_view version) {
    if (key.size() <= kInlineKeyBytes && version.empty()) {
      std::ranges::copy(key, slot.bytes.begin());
      slot.kind = static_cast<uint8_t>(key.size() + 1);
      return;
    }
    const size_t end = records_.size() + (2 * sizeof(uint32_t)) + key.size() + version.size();
    if (end > UINT32_MAX) Fail(ErrorKind::kIo, "the keys are too long to be indexed");
    if (end > records_.capacity()) records_.reserve(end + (end / 4));
    const std::array<uint32_t, 2> hash_and_offset = {hash, static_cast<uint32_t>(records_.size())};
    for (const std::string_view part : {key, version}) {
      const auto length = static_cast<uint32_t>(part.size());
      records_.append_range(std::string_view(reinterpret_cast<const char*>(&length), sizeof length));
      records_.append_range(part);
    }
    std::memcpy(slot.bytes.data(), hash_and_offset.data(), sizeof hash_and_offset);
    slot.kind = KeySlot::kLong;
  }

  std::vector<KeySlot> slots_;
  std::vector<char> records_;  // A key and a version, each after its length.
  size_t used_ = 0;
  size_t waste_ = 0;  // The bytes of records that have been replaced.
};

KeyMap::KeyMap(std::function<bool(RowPlace)> is_live) : is_live_(std::move(is_live)), shards_(1 << kShardBits) {}
KeyMap::KeyMap(KeyMap&& other) noexcept = default;
KeyMap& KeyMap::operator=(KeyMap&& other) noexcept = default;
KeyMap::~KeyMap() = default;

std::optional<RowPlace> KeyMap::Put(std::string_view key, RowPlace place, std::string_view version) {
  const uint64_t hash = HashKey(key);
  Shard& shard = shards_[ShardOfHash(hash)];
  if (!shard.HasRoomFor(1) || shard.IsWasteful()) Rebuild(shard);
  const int64_t before = shard.memory();
  const std::optional<RowPlace> replaced = shard.Put(key, hash, {.place = place, .version = version});
  memory_ += shard.memory() - before;
  return replaced;
}

std::optional<KeyEntry> KeyMap::Find(std::string_view key) const {
  const uint64_t hash = HashKey(key);
  return shards_[ShardOfHash(hash)].Find(key, hash);
}

void KeyMap::ForEach(const std::function<void(std::string_view, KeyEntry)>& visit) const {
  for (const Shard& shard : shards_) shard.ForEach(visit);
}

void KeyMap::Prefetch(std::string_view key) const {
  const uint64_t hash = HashKey(key);
  shards_[ShardOfHash(hash)].Prefetch(hash);
}

void KeyMap::Reserve(int64_t more) {
  const size_t each = more >> kShardBits;
  for (Shard& shard : shards_) {
    if (!shard.HasRoomFor(each)) Rebuild(shard, each);
  }
}

void KeyMap::Sweep() {
  for (Shard& shard : shards_) Rebuild(shard);
}

void KeyMap::Rebuild(Shard& shard, size_t more) {
  const int64_t before = shard.memory();
  shard.Rebuild(is_live_, more);
  memory_ += shard.memory() - before;
}

}  // namespace calve
