#pragma once

#include "stream/source/source.h"

namespace calve {

// Standard input ("-") or a named pipe. It keeps no position in the table. What has not been committed yet is kept in
// the spill folder, so that a checkpoint can be decoded again.
std::unique_ptr<Source> OpenPipeSource(const std::string& name, const SourceOptions& options, const Runtime& runtime);

}  // namespace calve
