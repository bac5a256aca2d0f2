#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "spec/data_file.h"
#include "table/rows/key_map.h"

namespace calve {

// The rows that one checkpoint deleted, by key. A place beyond `files` is of a row that cannot be read again.
struct DeletedByKey {
  KeyMap places = KeyMap();
  std::vector<DataFile> files;
};

// The rows that a run's last checkpoints deleted. A change of key that comes after its delete takes columns from them.
class RecentDeletes {
 public:
  struct Row {
    const DataFile* file = nullptr;
    uint32_t row = 0;
  };

  static constexpr int64_t kMostBytes = int64_t{4} << 20;

  void Add(DeletedByKey deleted) {
    checkpoints_.push_front(std::move(deleted));
    int64_t bytes = 0;
    size_t kept = 0;
    while (kept < std::min(checkpoints_.size(), kMostCheckpoints) && bytes < kMostBytes) {
      bytes += checkpoints_[kept++].places.memory();
    }
    checkpoints_.resize(kept);
  }

  void Clear() { checkpoints_.clear(); }

  std::optional<Row> Find(std::string_view key) const {
    for (const auto& [places, files] : checkpoints_) {
      const std::optional<KeyEntry> entry = places.Find(key);
      if (!entry) continue;
      if (entry->place.file >= files.size()) break;
      return Row{.file = &files[entry->place.file], .row = entry->place.row};
    }
    return std::nullopt;
  }

 private:
  static constexpr size_t kMostCheckpoints = 64;

  std::deque<DeletedByKey> checkpoints_;  // Newest first.
};

}  // namespace calve
