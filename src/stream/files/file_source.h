#pragma once

#include "stream/source/source.h"

namespace calve {

// Files, folders and globs. A pass reads each new file, and what has been added to each known one.
std::unique_ptr<Source> OpenFileSource(std::shared_ptr<Storage> storage, SourceOptions options, Runtime runtime);

}  // namespace calve
