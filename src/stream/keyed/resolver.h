#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stream/keyed/change_counts.h"
#include "stream/keyed/patches.h"
#include "stream/keyed/recent_deletes.h"
#include "stream/keyed/tombstones.h"
#include "table/rows/key_index.h"

namespace calve {

// The table before a checkpoint. Each part may be absent.
struct KeyedTable {
  KeyIndex* index = nullptr;
  Tombstones* tombstones = nullptr;
  const RecentDeletes* recent = nullptr;
  const LastDeleted* last_deleted = nullptr;
};

// What a checkpoint's changes come to, once they have been applied in order.
struct Resolution {
  // The files that places are numbered by: the checkpoint's own first. They last as long as what they were taken from.
  std::vector<const DataFile*> sources;
  std::vector<std::vector<uint32_t>> dead_rows;  // Of each source, in no order.

  bool truncates = false;          // No row of the table stays.
  std::vector<RowRecipe> patched;  // The patches that nothing has replaced.
  int64_t unfounded_patches = 0;   // Those that found no old row, replaced or not.
  int64_t outdated_deletes = 0;    // Those that the key had a greater version than.

  ByteStrings deleted_keys;  // With their versions, for the tombstones.
  ByteStrings deleted_versions;
  KeyMap deleted_rows = KeyMap();  // For RecentDeletes.

  // Set if the last change deleted a row.
  std::string last_deleted_key;
  std::optional<RowRecipe> last_deleted;

  ChangeCounts counts;
};

// Changes nothing of `table`. `files` are the checkpoint's, and `room` is for the keys that it touches.
Resolution Resolve(Storage& storage, const KeyLog& log, std::span<const DataFile> files, KeyedTable table,
                   const KeyRoom& room);

}  // namespace calve
