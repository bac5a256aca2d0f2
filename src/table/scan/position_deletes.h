#pragma once

#include "spec/position_set.h"
#include "table/scan/plan.h"
#include "table/scan/shared_cache.h"

namespace calve {

// Reads deletion vectors and position delete files, and keeps the files, which tasks share. Thread-safe.
class PositionDeletes {
 public:
  explicit PositionDeletes(Storage& storage);

  PositionSet Of(const FileTask& task);

 private:
  struct File {
    std::mutex mutex;
    std::optional<std::unordered_map<std::string, PositionSet>> by_path;
  };

  Storage* storage_;
  SharedCache<File> files_;
};

}  // namespace calve
