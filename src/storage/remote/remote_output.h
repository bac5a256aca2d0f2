#pragma once

#include <memory>

#include "storage/remote/connection.h"

namespace calve {

// Sends a small file whole when it is closed, and a large one in parts while it is written. What waits to be sent is
// kept in memory up to a bound for the whole process, and past it in the folder `io.staging-dir`.
std::unique_ptr<OutputFile> CreateRemoteOutput(RemoteFile file);

}  // namespace calve
