#pragma once

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "spec/update.h"

// The REST protocol's JSON form of updates and requirements. One that Calve does not know is a kInvalid error.
namespace calve {

Update ReadUpdateJson(const JsonView& json);
void WriteUpdateJson(JsonWriter& out, const Update& update);

Requirement ReadRequirementJson(const JsonView& json);
void WriteRequirementJson(JsonWriter& out, const Requirement& requirement);

}  // namespace calve
