#pragma once

#include "cli/command.h"
#include "stream/format/input_format.h"

namespace calve {

// --format and --encoding, which decide what a file's positions count.
void AddFormatFlags(CLI::App& command, FormatOptions& format);

// How cells are split and spelled.
void AddCellFlags(CLI::App& command, FormatOptions& format);

// Where a file's rows begin, and what its folders add.
void AddLayoutFlags(CLI::App& command, FormatOptions& format);

}  // namespace calve
