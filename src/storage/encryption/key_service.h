#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "storage/open_storage.h"

namespace calve {

// Holds master keys, and encrypts ("wraps") other keys with them. Thread-safe. Errors name the master key and show no
// secret; none is kNotFound or kInvalid, which would be taken for a missing or damaged file.
class KeyService {
 public:
  struct WrappedKey {
    std::string key;
    std::string wrapped;
  };

  virtual ~KeyService() = default;

  WrappedKey NewKey(const std::string& master_id, size_t bytes);

  // Remembers its answers, so that a table costs one call to the service and not one for each snapshot.
  std::string Unwrap(const std::string& master_id, const std::string& wrapped);

  // One key for the life of this object, for Calve's own files.
  WrappedKey SealingKey(const std::string& master_id);

 private:
  virtual std::string WrapWithMaster(const std::string& master_id, const std::string& key) = 0;
  virtual std::string UnwrapWithMaster(const std::string& master_id, const std::string& wrapped) = 0;

  std::recursive_mutex mutex_;  // Held through a call, so that threads which want one key ask once.
  std::map<std::pair<std::string, std::string>, std::string> unwrapped_;
  std::map<std::string, WrappedKey> sealing_keys_;
};

// The one that a catalog's encryption.* properties choose, or else CALVE_KEY_FILE. Null if there is none, and kUsage
// if they are wrong. It reaches no file or service until it is used.
std::shared_ptr<KeyService> OpenKeyService(const StorageProperties& properties, const Runtime& runtime);

// Fails with kUsage, saying what to configure, if the storage has none.
std::shared_ptr<KeyService> RequireKeyService(Storage& storage, const std::string& master_id);

}  // namespace calve
