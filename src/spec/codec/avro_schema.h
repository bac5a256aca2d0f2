#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "spec/type.h"

namespace calve {

// The Avro schema of a record with these fields, with their ids. An optional field is the union ["null", T], one of the
// unknown type is plain null, and every map is an array of key and value.
std::string AvroSchemaJson(std::string_view record_name, const std::vector<Field>& fields);

}  // namespace calve
