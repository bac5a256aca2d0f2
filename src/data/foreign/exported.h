#pragma once

#include "data/arrow_schema.h"

// Rows as other programs get them: uuids are marked as such, which plain 16 bytes would not tell a reader, and variants
// are JSON text.
namespace calve {

std::shared_ptr<arrow::Schema> ExportedSchema(const Schema& schema);

// `schema` is the ExportedSchema() of the batch's own. Only variants are copied.
Batch ExportedBatch(const Batch& batch, const std::shared_ptr<arrow::Schema>& schema);

}  // namespace calve
