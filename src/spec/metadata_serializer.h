#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "spec/table_metadata.h"

namespace calve {

// As SerializeTableMetadata(), for one version after another: the text of a snapshot that they share is made once.
// Thread-safe.
class MetadataSerializer {
 public:
  std::string Serialize(const TableMetadata& metadata, bool gzip);

 private:
  struct Known {
    std::weak_ptr<const Snapshot> snapshot;
    int format_version = 0;
    std::string text;
  };

  const std::string& TextOf(const std::shared_ptr<const Snapshot>& snapshot, int format_version);

  std::mutex mutex_;
  std::unordered_map<const Snapshot*, Known> known_;
  size_t tidy_at_ = 0;
};

}  // namespace calve
