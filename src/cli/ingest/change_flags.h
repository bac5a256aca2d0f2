#pragma once

#include "cli/command.h"
#include "stream/ingest.h"

namespace calve {

// --key, --order-by, --metadata and --unavailable-value, which the table remembers for a retry.
void AddKeyFlags(CLI::App& command, IngestOptions& options);

// How to read the values of change events that have no schema.
void AddEventValueFlags(CLI::App& command, FormatOptions& format);

}  // namespace calve
