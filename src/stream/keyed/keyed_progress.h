#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spec/data_file.h"
#include "storage/storage.h"

namespace calve {

// An immutable file of deleted keys and their versions.
struct TombstoneSegment {
  std::string location;
  int64_t bytes = 0;
};

// The row that a stream's last change deleted, for a change of key that the checkpoint's end has cut in two.
struct LastDeleted {
  std::string key;
  DataFile file;
  uint32_t row = 0;
  bool is_copy = false;  // The file is under _calve/, and was never part of the table.

  // Progress is plain text, so that of an encrypted table has the row's key and the file's key sealed.
  void Seal(Storage& storage, const std::string& master_id);
  void Unseal(Storage& storage);
};

// What a keyed stream adds to its progress.
struct KeyedProgress {
  std::vector<TombstoneSegment> tombstones;  // Oldest first.
  std::optional<LastDeleted> last_deleted;
};

// To and from StreamProgress::keyed, which is empty if there is nothing to say.
KeyedProgress ParseKeyedProgress(std::string_view json);
std::string SerializeKeyedProgress(const KeyedProgress& progress);

}  // namespace calve
