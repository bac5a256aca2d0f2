#pragma once

#include <string>
#include <unordered_map>

#include "spec/position_set.h"
#include "table/scan/plan.h"
#include "table/scan/shared_cache.h"

namespace calve {

using PositionsByPath = std::unordered_map<std::string, PositionSet>;

// All that a deletion vector or a position delete file deletes, by the location of the data file.
PositionsByPath ReadDeletedPositions(Storage& storage, const DataFile& deletes);

// Reads deletion vectors and position delete files, and keeps the files, which tasks share. Thread-safe.
class PositionDeletes {
 public:
  explicit PositionDeletes(Storage& storage);

  PositionSet Of(const FileTask& task);

 private:
  struct File {
    std::mutex mutex;
    std::optional<PositionsByPath> by_path;
  };

  Storage* storage_;
  SharedCache<File> files_;
};

}  // namespace calve
