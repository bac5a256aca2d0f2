#pragma once

#include <memory>
#include <vector>

#include "data/arrow_schema.h"
#include "spec/partition.h"

namespace calve {

// Partitions are numbered from 0 in the order in which they are met.
using PartitionNumber = uint32_t;

// The partition of each row of a batch. A single entry stands for all its rows.
using RowPartitions = std::vector<PartitionNumber>;

// Leaves a single entry if all are the same.
void Collapse(RowPartitions& numbers);

// Finds the partitions of rows, a column at a time.
class Partitioner {
 public:
  // Fails with kInvalid if rows of `schema` cannot be written with `spec`.
  Partitioner(const Schema& schema, const PartitionSpec& spec);
  ~Partitioner();

  // `batch` is not empty.
  RowPartitions Assign(const arrow::RecordBatch& batch);

  const std::vector<Partition>& partitions() const { return partitions_; }

 private:
  class Level;
  std::vector<Level> levels_;
  std::vector<Partition> partitions_;
};

}  // namespace calve
