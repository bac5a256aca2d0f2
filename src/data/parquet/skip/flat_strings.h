#pragma once

#include <parquet/arrow/reader.h>

#include <memory>

// Arrow's reader appends strings one at a time to a growing builder, which is the largest cost of a scan. These are
// read a page at a time, into buffers of the right size.
namespace calve {

// Whether the leaf is a top-level column of strings or bytes.
bool IsFlatStrings(const parquet::arrow::FileReader& reader, int leaf);

// Batches of that one column.
std::unique_ptr<arrow::RecordBatchReader> ReadFlatStrings(parquet::arrow::FileReader& reader, int group, int leaf,
                                                          int64_t batch_rows);

}  // namespace calve
