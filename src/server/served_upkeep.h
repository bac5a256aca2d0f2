#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/runtime.h"
#include "catalog/catalog.h"

namespace calve {

// While it lives, looks after those tables of a catalog whose properties ask for upkeep, one table's files at a time.
// It finds them by walking the catalog now and then, and by being told. A failure is a warning. Thread-safe.
class ServedUpkeep {
 public:
  struct Options {
    int64_t memory_bytes = int64_t{1} << 30;
    std::string spill_folder;
  };

  ServedUpkeep(std::shared_ptr<Catalog> catalog, Options options, Runtime runtime);
  ~ServedUpkeep();
  ServedUpkeep(const ServedUpkeep&) = delete;
  ServedUpkeep& operator=(const ServedUpkeep&) = delete;

  // The table of this name has been committed to, or has come or gone.
  void NoteChange(const TableName& name);

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace calve
