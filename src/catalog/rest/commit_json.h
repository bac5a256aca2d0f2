#pragma once

#include "base/json_writer.h"
#include "catalog/catalog.h"

namespace calve {

// Writes a commit in the form that means the same to every server. `base` is the version that it was planned on, or
// null. A creation gains the `defaults` that it does not set itself.
void WriteCommitJson(JsonWriter& out, const TableName& name, const CommitRequest& request, const TableMetadata* base,
                     const Properties& defaults);

bool IsCreation(const CommitRequest& request);

}  // namespace calve
