#pragma once

#include <memory>

#include "storage/remote/object_store.h"

namespace calve {

// A container of Azure Blob Storage or Data Lake Storage Gen2, for abfs[s]:// and wasb[s]://.
std::unique_ptr<ObjectStore> OpenAzureStore(const StoreSettings& settings);

}  // namespace calve
