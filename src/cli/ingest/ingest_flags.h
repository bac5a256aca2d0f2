#pragma once

#include <string>
#include <vector>

#include "base/http_client.h"
#include "cli/command.h"
#include "cli/ingest/supervision.h"
#include "stream/routing/routed_ingest.h"

// What a load is told, by the command line or through the library.
namespace calve {

struct IngestFlags {
  std::vector<std::string> words;  // The sources, and then the table.
  std::vector<std::string> properties;
  IngestOptions options;
  RoutingOptions routing;
  HttpOptions registry;
  MetricsFlags metrics;
};

void AddIngestFlags(CLI::App& command, IngestFlags& flags);

// Those of them that a retry shares.
void AddSchemaFlag(CLI::App& command, IngestOptions& options);
void AddCheckpointFlags(CLI::App& command, IngestOptions& options);

inline bool IsTemplate(const TableName& table) { return table.name.contains("{}"); }

// Flags that contradict each other are a kUsage error.
IngestOptions OptionsFrom(const IngestFlags& flags);

// As Ingest(), with all that the flags ask for around it.
bool RunIngest(const Context& context, const IngestFlags& flags, const IngestOptions& options, IngestMonitor& monitor);

}  // namespace calve
