#pragma once

#include <memory>

#include "storage/remote/object_store.h"

namespace calve {

// HDFS, through the HTTP interface of its name nodes and data nodes.
std::unique_ptr<ObjectStore> OpenHdfsStore(const StoreSettings& settings);

}  // namespace calve
