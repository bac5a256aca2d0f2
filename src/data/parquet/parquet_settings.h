#pragma once

#include <arrow/util/type_fwd.h>

#include "spec/properties.h"
#include "spec/schema.h"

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

struct BloomSettings {
  double fpp;           // The share of absent values that the filter may let pass.
  uint32_t most_bytes;  // A power of two.
};

// For the columns that get a bloom filter. Fails likewise. A property for a column that is gone is ignored.
std::map<FieldId, BloomSettings> ReadBloomSettings(const Schema& schema, const Properties& properties);

}  // namespace calve
