#pragma once

#include <cstdint>

#include "table/table.h"

namespace calve {

// How well the current snapshot is laid out for readers.
struct TableHealth {
  int64_t data_files = 0;
  int64_t small_files = 0;  // Under three quarters of the target size.
  int64_t rows = 0;         // Before deletes.
  int64_t position_deletes = 0;
  int64_t equality_deletes = 0;
  int64_t manifests = 0;
  int64_t manifest_bytes = 0;
  int64_t metadata_file_bytes = 0;

  // Delete records for each stored row. Some may no longer apply, and one by equality may hit any number of rows.
  double delete_ratio() const;
};

// Reads the current snapshot's manifests, and no data.
TableHealth MeasureHealth(const Table& table);

}  // namespace calve
