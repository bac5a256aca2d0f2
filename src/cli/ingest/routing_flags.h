#pragma once

#include "cli/command.h"
#include "stream/routing/routed_ingest.h"

namespace calve {

// --topic-pattern, --route-by and --max-tables.
void AddRoutingFlags(CLI::App& command, RoutingOptions& routing);

// Says which tables got dead letters.
void LogRoutedLetters(const TableName& pattern, const IngestMonitor& monitor);

}  // namespace calve
