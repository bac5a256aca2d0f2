#pragma once

#include <memory>
#include <string>

#include "storage/encryption/key_service.h"

namespace calve {

// Master keys from a local file, with a line `ID=HEX` for each. A wrapped key is AES-GCM under the master key.
std::shared_ptr<KeyService> OpenKeyFile(std::string path);

}  // namespace calve
