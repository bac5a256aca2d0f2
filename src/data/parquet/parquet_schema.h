#pragma once

#include <parquet/schema.h>

#include "spec/schema.h"

namespace calve {

// The Parquet types and field ids that the Iceberg spec lays down. Columns of unknown type are left out, but where a
// group would then be empty. Fails with kInvalid for a struct with no fields.
std::shared_ptr<parquet::schema::GroupNode> ToParquetSchema(const Schema& schema);

}  // namespace calve
