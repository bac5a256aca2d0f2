#pragma once

#include <functional>
#include <span>

#include "data/file_reader.h"
#include "table/scan/plan.h"
#include "table/scan/shared_cache.h"

namespace calve {

// Reads the equality delete files of one snapshot. Those of one partition and key share a table from key to newest
// delete, so a row costs one look-up however many files there are. Thread-safe.
class EqualityDeletes {
 public:
  // Clears the byte of each row that is deleted.
  using Filter = std::function<void(const arrow::RecordBatch& rows, std::span<uint8_t> keep)>;

  EqualityDeletes(const Table& table, std::shared_ptr<const NameMapping> name_mapping);
  ~EqualityDeletes();

  // The filters for the task's rows, once its key columns have been added to `schema`, which they are to be read with.
  std::vector<Filter> For(const FileTask& task, Schema& schema);

 private:
  class Keys;

  const Table* table_;
  std::shared_ptr<const NameMapping> name_mapping_;
  SharedCache<Keys> keys_;
};

}  // namespace calve
