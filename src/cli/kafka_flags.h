#pragma once

#include "cli/command.h"
#include "stream/kafka/options.h"

namespace calve {

// --kafka.
void AddKafkaSettingsFlag(CLI::App& command, KafkaSettings& settings);

// That, and --start.
void AddKafkaFlags(CLI::App& command, KafkaOptions& options);

}  // namespace calve
