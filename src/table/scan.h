#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "data/arrow_schema.h"
#include "table/table.h"

namespace calve {

struct ScanOptions {
  std::vector<std::string> columns;  // In the order wanted; none means all.
  std::optional<int64_t> limit;
};

// The one way to read a table: the rows of one snapshot.
class Scan {
 public:
  // An unknown column is a kUsage error.
  Scan(Table table, ScanOptions options);

  const Schema& schema() const { return projection_; }

  // Hands over the batches one at a time, oldest files first, while other threads read ahead.
  void Read(const std::function<void(const Batch&)>& consume) const;

  // From metadata alone where that is exact.
  int64_t Count() const;

 private:
  Table table_;
  ScanOptions options_;
  Schema projection_;
};

}  // namespace calve
