#pragma once

#include "cli/command.h"

namespace calve {

// --log-format, which takes effect as soon as it is read.
void AddLogFormatFlag(CLI::App& program, Context& context);

}  // namespace calve
