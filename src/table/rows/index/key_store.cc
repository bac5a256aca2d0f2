#include "table/rows/index/key_store.h"

#include <algorithm>
#include <utility>

namespace calve {
namespace {

constexpr int64_t kLeastKeyBytes = int64_t{16} << 10;  // A map with one key in each shard takes half of this.

}  // namespace

KeyStore::KeyStore(KeyRoom room, std::function<bool(RowPlace)> is_live)
    : room_(std::move(room)), is_live_(std::move(is_live)) {
  Clear();
}

void KeyStore::Clear() {
  most_bytes_ = std::max(room_.memory_bytes, kLeastKeyBytes);
  newest_ = KeyMap(is_live_);
  spill_.reset();
  spilled_ = last_alive_ = 0;
}

void KeyStore::SetMemory(int64_t bytes) {
  room_.memory_bytes = bytes;
  most_bytes_ = std::max(spill_ ? bytes / 2 : bytes, kLeastKeyBytes);
  if (memory() > most_bytes_) MakeRoom();
}

void KeyStore::Reserve(int64_t more) {
  newest_.Reserve(std::clamp<int64_t>(((most_bytes_ * 3 / 4) - memory()) / KeyMap::kBytesPerKey, 0, more));
}

void KeyStore::MakeRoom() {
  if (is_live_) newest_.Sweep();
  if (memory() <= most_bytes_ * 3 / 4) return;
  if (!spill_) {
    spill_ = std::make_unique<KeySpill>(room_.spill_folder, most_bytes_ / 2);
    most_bytes_ = std::max(most_bytes_ / 2, kLeastKeyBytes);
  }
  spilled_ += spill_->Add(std::exchange(newest_, KeyMap(is_live_)));
  if (!is_live_ || spilled_ <= 3 * last_alive_) return;
  spilled_ = last_alive_ = spill_->Keep(is_live_);
}

}  // namespace calve
