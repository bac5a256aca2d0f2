#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/arrow_schema.h"
#include "maintenance/compaction/sort/ordering.h"

namespace calve {

// Gives rows keys whose order as bytes is that of an Ordering.
//
// A z-curve goes by each value's rank among a sample, not by its bits, so that columns of unlike ranges weigh the same.
class SortKeys {
 public:
  // Batches have the Arrow form of `schema`.
  SortKeys(Ordering ordering, Schema schema);

  // For an interleaved ordering, before Of(): some of the rows to be sorted, of about `total_rows`. They have the Arrow
  // form of sampled_schema().
  const Schema& sampled_schema() const { return sampled_schema_; }
  void Sample(const arrow::RecordBatch& rows, int64_t total_rows);
  void EndSampling();

  // A binary column. Rows that the ordering does not tell apart go by `ties`. Thread-safe.
  std::shared_ptr<arrow::Array> Of(const arrow::RecordBatch& rows, std::span<const int64_t> ties) const;

 private:
  Ordering ordering_;
  Schema schema_;
  Schema sampled_schema_;
  std::vector<std::vector<std::string>> samples_;  // For each field.
  int64_t next_sample_ = 0;                        // In the next batch.
  uint64_t samples_taken_ = 0;
};

}  // namespace calve
