#pragma once

#include <memory>
#include <vector>

#include "stream/source/source.h"

namespace calve {

// A source for each cluster among `options.names`, which are all Kafka URLs. Nothing is asked of the brokers yet.
// Without `follow`, each reads up to the ends that it first finds, also after a rewind.
std::vector<std::unique_ptr<Source>> OpenKafkaSources(const SourceOptions& options, const Runtime& runtime);

}  // namespace calve
