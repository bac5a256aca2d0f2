#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "storage/open_storage.h"

namespace calve {

// Chunks of immutable remote files, in a folder that processes may share and that may be deleted at any time. A chunk
// that is damaged or cannot be stored is fetched again. Thread-safe.
class DiskCache {
 public:
  static constexpr int64_t kChunkBytes = int64_t{1} << 20;

  // The one that `io.cache.dir` and `io.cache.max-size` ask for, or null.
  static std::shared_ptr<DiskCache> Configured(const StorageProperties& properties);

  DiskCache(std::string folder, int64_t most_bytes);

  // A range within the file of that location and size. `fetch` gives exactly the bytes that it is asked for.
  std::string Read(const std::string& location, int64_t size, ByteRange range,
                   const std::function<std::string(ByteRange)>& fetch);

 private:
  void Store(const std::string& name, std::string_view chunk);
  void Evict();

  std::string folder_;
  int64_t most_bytes_;
  std::mutex mutex_;
  int64_t room_ = 0;  // What may be added before the folder is measured again.
  std::atomic<bool> has_warned_ = false;
};

}  // namespace calve
