#pragma once

#include <memory>

#include "stream/format/payload_decoder.h"
#include "stream/registry/registry_client.h"

namespace calve {

// Decodes Avro and JSON in the schema registry's framing: a zero byte, the schema's id in four more, and the value.
// Each schema is fetched once. With no registry, it refuses each such payload and says what is missing.
std::shared_ptr<PayloadDecoder> MakeFramedPayloads(const RegistryOptions& options, const Runtime& runtime);

}  // namespace calve
