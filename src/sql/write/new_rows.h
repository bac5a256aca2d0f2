#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "maintenance/compaction/sort/external_sort.h"
#include "maintenance/compaction/sort/sort_keys.h"
#include "sql/write/destination.h"
#include "table/write/writer_pool.h"

namespace calve {

// Takes a statement's rows on one thread and writes them on others, in the table's sort order if it has one. It holds
// about a quarter of the memory limit, and as much again to sort. Destroyed without Finish(), it leaves no file.
class NewRows {
 public:
  // With `keep_order`, one writer takes all rows in turn.
  NewRows(const Scope& scope, const WriteDestination& to, Schema schema, bool keep_order);

  // `rows` has the types of the schema.
  void Add(const Batch& rows);

  std::shared_ptr<NewFiles> Finish();

  int64_t count() const { return count_; }

 private:
  void Queue(const Batch& rows);
  void StartWriting();
  void JoinOldest();

  const Scope& scope_;
  std::shared_ptr<const WriteTarget> target_;
  std::shared_ptr<arrow::Schema> form_;
  Ordering ordering_;
  bool keep_order_;
  std::optional<SortKeys> keys_;
  std::optional<ExternalSort> sort_;
  int64_t count_ = 0;

  WriterPool writers_;
  std::vector<Batch> waiting_;
  int64_t waiting_bytes_ = 0;
  int64_t started_bytes_ = 0;
  std::deque<std::unique_ptr<Task>> writing_;  // Last, so that they end before what they use.
};

}  // namespace calve
