#pragma once

#include <memory>
#include <optional>

#include "storage/cache/disk_cache.h"
#include "storage/remote/connection.h"

namespace calve {

// Opens an object with one request, which also brings the bytes that are likely to be read first. It reads ahead of a
// sequential reader, and fails if the object is replaced meanwhile. `cache` is null unless the object is immutable.
std::unique_ptr<InputFile> OpenRemoteInput(RemoteFile file, std::optional<int64_t> length,
                                           std::shared_ptr<DiskCache> cache);

FileInfo DescribeObject(std::string location, const ObjectInfo& object);

}  // namespace calve
