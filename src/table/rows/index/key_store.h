#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "table/rows/index/key_spill.h"
#include "table/rows/key_map.h"

namespace calve {

struct KeyRoom {
  int64_t memory_bytes = 0;
  std::string spill_folder;  // Empty for TMPDIR.
};

// A KeyMap that spills to local disk when it outgrows its memory. For one thread at a time. After an error, Clear() it.
class KeyStore {
 public:
  // A place that fails `is_live` must fail it for good. Its entry may or may not still be found.
  explicit KeyStore(KeyRoom room, std::function<bool(RowPlace)> is_live = nullptr);

  void Put(std::string_view key, RowPlace place, std::string_view version = {}) {
    newest_.Put(key, place, version);
    if (newest_.memory() > most_bytes_) MakeRoom();
  }

  // The version's bytes last until the next call.
  std::optional<KeyEntry> Find(std::string_view key) {
    const std::optional<KeyEntry> entry = newest_.Find(key);
    return entry || !spill_ ? entry : spill_->Find(key);
  }

  void Prefetch(std::string_view key) const { newest_.Prefetch(key); }

  // Grows at once for so many more keys, as far as its memory allows.
  void Reserve(int64_t more);

  // Spills at once if it holds more.
  void SetMemory(int64_t bytes);

  void Clear();

  int64_t memory() const { return newest_.memory(); }

 private:
  void MakeRoom();

  KeyRoom room_;
  std::function<bool(RowPlace)> is_live_;
  int64_t most_bytes_ = 0;
  KeyMap newest_;
  std::unique_ptr<KeySpill> spill_;
  int64_t spilled_ = 0;     // No fewer than it holds.
  int64_t last_alive_ = 0;  // When the dead were last dropped from it.
};

}  // namespace calve
