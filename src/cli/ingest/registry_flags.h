#pragma once

#include "base/http_client.h"
#include "cli/command.h"
#include "stream/ingest.h"

namespace calve {

// --schema-registry, and those that go with it.
void AddRegistryFlags(CLI::App& command, HttpOptions& registry);

// The options with a decoder for framed messages. It must not outlive `monitor`, which can end its wait for a registry.
IngestOptions WithRegistry(IngestOptions options, const HttpOptions& registry, const Runtime& runtime,
                           IngestMonitor& monitor);

}  // namespace calve
