#pragma once

#include <memory>

#include "storage/remote/object_store.h"

namespace calve {

// A bucket of S3, or of a store that speaks its protocol.
std::unique_ptr<ObjectStore> OpenS3Store(const StoreSettings& settings);

}  // namespace calve
