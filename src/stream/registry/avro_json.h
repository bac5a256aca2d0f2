#pragma once

#include <string>
#include <string_view>

#include "stream/registry/shape.h"

namespace calve {

// One Avro value as the JSON that ConnectSchemaOf() describes, with every number exact. Bytes that are not exactly one
// value of the shape are a kInvalid error.
std::string AvroToJson(const AvroShape& shape, std::string_view bytes);

}  // namespace calve
