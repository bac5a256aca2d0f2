#pragma once

#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>

#include <memory>

#include "spec/type.h"

// Columns in the compact forms of ReadRequest. Spelling out a dictionary or widening a decimal costs more than
// decoding.
namespace calve {

// Whether the leaf is a top-level column that may have a compact form when it is read as `type`.
bool MayStayCompact(const parquet::arrow::FileReader& reader, int leaf, const Type& type);

// Batches of that one column. Null if this row group has it in no compact form.
std::unique_ptr<arrow::RecordBatchReader> ReadCompactColumn(parquet::arrow::FileReader& reader, int group, int leaf,
                                                            int64_t batch_rows);

}  // namespace calve
