#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "data/arrow_schema.h"
#include "maintenance/compaction/work_limits.h"
#include "storage/spill_file.h"

namespace calve {

// Sorts rows by the bytes of their last column, within the limits' memory. What does not fit goes to the spill folder
// as sorted runs, which are merged a bounded number at a time.
//
// Rows stay in columns throughout, and several threads sort at once. The changelog's SpillSorter has the other job:
// records that are all key, which one thread takes one at a time.
class ExternalSort {
 public:
  using Consumer = std::function<void(const Batch&)>;

  // `limits.threads` is how many call Add() at once.
  ExternalSort(WorkLimits limits, std::shared_ptr<Random> random);

  void Add(const Batch& rows);

  // Hands over all the rows, in order.
  void Finish(const Consumer& consume);

 private:
  struct Block {
    int64_t offset = 0;
    int64_t size = 0;
  };
  using Run = std::vector<Block>;

  void SortHeld(std::vector<Batch> batches, const Consumer& consume) const;
  void SpillRun(std::vector<Batch> batches);
  static void Store(const Batch& rows, SpillFile& file, Run& run);
  Batch Load(const Block& block) const;
  void Merge(std::span<const Run> runs, const Consumer& consume) const;

  WorkLimits limits_;
  std::shared_ptr<Random> random_;
  int64_t run_bytes_;
  int64_t block_bytes_;

  std::mutex mutex_;  // Of the rest.
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Batch> held_;
  int64_t held_bytes_ = 0;
  std::unique_ptr<SpillFile> spill_;
  std::vector<Run> runs_;
};

}  // namespace calve
