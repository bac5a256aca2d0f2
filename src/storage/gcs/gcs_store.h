#pragma once

#include <memory>

#include "storage/remote/object_store.h"

namespace calve {

// A bucket of Google Cloud Storage, for gs://, through its JSON API.
std::unique_ptr<ObjectStore> OpenGcsStore(const StoreSettings& settings);

}  // namespace calve
