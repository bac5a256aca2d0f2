#pragma once

#include "cli/command.h"

namespace calve {

// --job FILE, which gives values to any flag of the command or the program that the command line leaves out. Its keys
// `source` and `table` fill `words`, the positional SOURCE... TABLE.
void AddJobFlag(CLI::App& command, CLI::Option& words);

}  // namespace calve
