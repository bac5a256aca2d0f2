#pragma once

#include <string>

#include "server/guards/access.h"

namespace calve {

// The file of `calve serve --access`. A fault is a kUsage error that gives the line, and never a value.
AccessRules ReadAccessFile(const std::string& path);

}  // namespace calve
