#pragma once

#include <functional>
#include <string>

#include "storage/open_storage.h"

namespace calve {

// Gives tokens from Microsoft Entra ID, renewed as needed: for the application that the properties name, or else by
// Azure's default chain (environment, workload identity, managed identity, `az login`). Thread-safe. It asks no one
// until it is called.
std::function<std::string()> EntraTokens(const StorageProperties& properties);

}  // namespace calve
