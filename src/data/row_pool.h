#pragma once

#include <functional>
#include <span>
#include <vector>

#include "data/partitioner.h"

namespace calve {

// Rows that wait for a file. Those of all partitions lie mixed in a few large batches, so that a partition with a
// single row costs no more than that row.
class RowPool {
 public:
  // Small batches are merged up to about `segment_bytes`. The pool's work needs that much beyond memory().
  explicit RowPool(int64_t segment_bytes) : segment_bytes_(segment_bytes) {}

  void Add(Batch rows, RowPartitions partitions);

  int64_t memory() const { return memory_; }

  // A partition's share of memory(), by its rows. Zero only if it has none.
  int64_t BytesOf(PartitionNumber partition) const;

  // The partitions with the most bytes that together have `bytes`, or all that have any; largest first.
  std::vector<PartitionNumber> Largest(int64_t bytes) const;

  // Removes the rows of `partitions`, and hands over those of each in turn, in the order in which they came.
  using Consumer = std::function<void(PartitionNumber, std::vector<Batch> rows, int64_t bytes)>;
  void Drain(std::span<const PartitionNumber> partitions, const Consumer& consume);

 private:
  struct Segment {
    Batch rows;
    RowPartitions partitions;
    int64_t bytes = 0;
  };

  void Store(Batch rows, RowPartitions partitions);
  void MergeTail();

  int64_t segment_bytes_;
  std::vector<Segment> segments_;
  size_t tail_ = 0;  // The segments from here on have not been merged.
  int64_t tail_bytes_ = 0;
  int64_t memory_ = 0;
  std::vector<int64_t> partition_bytes_;
};

}  // namespace calve
