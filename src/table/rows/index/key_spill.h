#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "table/rows/key_map.h"

namespace calve {

// Keys on local disk, in a folder that goes with this object. The folders of processes that crashed go when the next is
// made beside them. Every failure is a kIo error. For one thread at a time.
class KeySpill {
 public:
  // `parent` is empty for TMPDIR. It keeps about `memory_bytes` in buffers and caches.
  KeySpill(const std::string& parent, int64_t memory_bytes);
  ~KeySpill();

  // Takes the keys in place of what it held for them, and returns how many they are.
  int64_t Add(const KeyMap& keys);

  // The version's bytes last until the next call.
  std::optional<KeyEntry> Find(std::string_view key);

  // Drops the other entries, and returns how many are left.
  int64_t Keep(const std::function<bool(RowPlace)>& is_live);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
