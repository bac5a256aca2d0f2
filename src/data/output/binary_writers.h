#pragma once

#include "data/output/row_writer.h"

namespace calve {

std::unique_ptr<RowWriter> MakeParquetRowWriter(const Schema& schema, ByteSink sink);

// Arrow's IPC stream format.
std::unique_ptr<RowWriter> MakeArrowRowWriter(const Schema& schema, ByteSink sink);

}  // namespace calve
