#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/runtime.h"
#include "storage/properties.h"
#include "storage/storage.h"

namespace calve {

// Properties that a catalog hands out for the locations that begin with `prefix`.
struct StorageGrant {
  std::string prefix;
  StorageProperties properties;
};

struct StorageConfig {
  StorageProperties properties;
  std::vector<StorageGrant> grants;  // Laid over the properties; the longest prefix wins.

  // Gives new grants, when one is about to expire or has been refused. Called from any thread; may be null.
  std::function<std::vector<StorageGrant>()> renew;
};

// Reaches every store, each by its location's scheme. It is cheap: a store's client is made on first use.
std::shared_ptr<Storage> OpenStorage(StorageConfig config, Runtime runtime);

}  // namespace calve
