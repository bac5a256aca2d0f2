#pragma once

#include <arrow/util/type_fwd.h>

#include "spec/properties.h"

namespace calve {

struct ParquetSettings {
  arrow::Compression::type codec;
  int level;
  int64_t group_bytes;
  int64_t page_bytes;
  int64_t page_rows;
  int64_t dictionary_bytes;
};

// From a table's write.parquet.* properties. Fails with kInvalid if one cannot be used.
ParquetSettings ReadParquetSettings(const Properties& properties);

}  // namespace calve
