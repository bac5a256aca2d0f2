#pragma once

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "spec/view/view_metadata.h"

namespace calve {

// The spec's JSON form, for the requests that embed it.
ViewVersion ReadViewVersionJson(const JsonView& json);
void WriteViewVersionJson(JsonWriter& out, const ViewVersion& version);

}  // namespace calve
