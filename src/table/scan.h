#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "data/arrow_schema.h"
#include "table/scan/plan.h"
#include "table/scan/time_travel.h"
#include "table/table.h"

namespace calve {

// Besides the table's columns, `columns` and `where` may name _file, _pos, _row_id and _last_updated_sequence_number.
struct ScanOptions {
  std::vector<std::string> columns;  // In the order wanted; none means all.
  std::optional<int64_t> limit;
  std::optional<std::string> where;  // A SQL predicate.
  SnapshotChoice at;
  std::function<void()> pace = [] {};  // Called before each file. It may throw to stop the scan.
};

// The columns in the order given; a dotted path keeps the structs that lead to it. `table` is for the kUsage error.
Schema SelectColumns(std::string_view table, const Schema& schema, const std::vector<std::string>& columns);

// What each level of a scan skipped.
struct ScanReport {
  PlanCounts plan;
  int64_t groups = 0;  // Row groups and stripes.
  int64_t groups_skipped_by_statistics = 0;
  int64_t groups_skipped_by_bloom_filter = 0;
  int64_t rows_skipped_by_page_index = 0;
  int64_t rows_read = 0;
  int64_t rows = 0;  // Of the result.
};

// The one way to read a table: the rows of one snapshot.
class Scan {
 public:
  // An unknown column or a bad predicate is a kUsage error.
  Scan(Table table, const ScanOptions& options);

  const Schema& schema() const { return projection_; }
  const Snapshot* snapshot() const { return request_.snapshot; }   // Null if the table is empty.
  const std::string& filter_text() const { return filter_text_; }  // The predicate as it is applied.

  // Hands over the batches one at a time, oldest files first, while other threads read ahead.
  void Read(const std::function<void(const Batch&)>& consume) const;

  // From metadata alone where that is exact.
  int64_t Count() const;

  // Runs the scan to its end, reading only the columns that decide which rows it gives.
  ScanReport Explain() const;

 private:
  Table table_;
  int64_t limit_;
  std::function<void()> pace_;
  PlanRequest request_;
  std::string filter_text_;
  Schema projection_;
};

}  // namespace calve
