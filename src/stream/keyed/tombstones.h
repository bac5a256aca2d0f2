#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stream/keyed/key_log.h"
#include "stream/keyed/keyed_progress.h"
#include "stream/progress/progress.h"
#include "table/commit/attempt.h"
#include "table/rows/index/key_store.h"

namespace calve {

// The greatest version at which each key was deleted, by any of the table's streams. Like the index, it is a cache of
// one snapshot. For one thread at a time.
class Tombstones {
 public:
  struct Deleted {
    std::string_view version;  // Empty, which is before every version, if the key has not been deleted.
    bool is_own = true;        // False if only other streams have deleted it at that version.
  };

  // For the committer of `stream`. Segments that were written for other columns are passed over.
  Tombstones(std::string stream, std::vector<FieldId> key, FieldId order_by, const KeyRoom& room);

  // Reads the segments that are new to it, or all of them after a rollback. After an error it must follow again.
  void Follow(Storage& storage, const Progress& progress, const std::function<bool()>& cancelled);

  // The bytes last until the next call.
  Deleted Find(std::string_view key);

  // Adds keys to a stream's segments, which it merges in tiers.
  void Record(Attempt& attempt, std::vector<TombstoneSegment>& segments, const ByteStrings& keys,
              const ByteStrings& versions);

  // It takes effect when it next follows.
  void SetMemory(int64_t bytes) { memory_bytes_ = bytes; }

 private:
  using Visitor = std::function<void(std::string_view key, std::string_view version)>;
  using Segments = std::vector<std::pair<TombstoneSegment, bool>>;  // And whether it is the stream's own.

  void Load(Storage& storage, const Segments& segments, const std::function<bool()>& cancelled);
  void Read(Storage& storage, const TombstoneSegment& segment, const Visitor& visit) const;
  void Clear();

  std::string stream_;
  std::vector<FieldId> columns_;  // The key's, then the version's.
  int64_t memory_bytes_;
  KeyStore store_;  // A place's file is the number of the segment that the version is from; its row, 1 if own.
  std::map<std::string, uint32_t> numbers_;
  std::map<uint32_t, int64_t> entries_;  // How many each segment has in the store.
  uint32_t next_number_ = 0;
};

}  // namespace calve
