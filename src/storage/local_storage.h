#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "storage/storage.h"

namespace calve {

// The local disk. Locations are paths or file: URIs; any other scheme is refused without being contacted.
std::shared_ptr<Storage> LocalStorage();

// The path that a local location names.
std::string LocalPath(std::string_view location);

// The location under which other engines will find an absolute path.
std::string LocalLocation(std::string_view absolute_path);

}  // namespace calve
