#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/partitioner.h"
#include "spec/data_file.h"
#include "spec/position_set.h"
#include "storage/spill_file.h"

namespace calve {

// A row of a rewrite's inputs: the number of its file above this many bits of its position.
inline constexpr int kSourcePositionBits = 40;

// Where a rewrite put each row. It keeps runs of rows that stayed together, and spills them once there are many.
class RowMoves {
 public:
  RowMoves(std::string spill_folder, std::shared_ptr<Random> random)
      : spill_folder_(std::move(spill_folder)), random_(std::move(random)) {}

  // The rows that are written next, with the partition of each.
  void Record(std::span<const int64_t> sources, const RowPartitions& partitions);

  // The files that the rows went to. Those of one partition are in the order of their rows.
  void Finish(const std::vector<Partition>& partitions, std::span<const DataFile> outputs);

  struct Translation {
    std::vector<PositionSet> outputs;
    std::vector<int64_t> found;  // For each input, how many of its positions were of rows that moved.
  };

  // The places of the rows at these positions of each input.
  Translation Translate(const std::vector<PositionSet>& inputs) const;

 private:
  struct Run {
    int64_t source = 0;
    uint32_t rows = 0;
    PartitionNumber partition = 0;
  };
  struct Output {
    size_t number = 0;
    int64_t end = 0;  // The rows of its partition, up to its last.
  };

  std::string spill_folder_;
  std::shared_ptr<Random> random_;
  std::unique_ptr<SpillFile> spill_;
  int64_t spilled_blocks_ = 0;
  std::vector<Run> runs_;                     // After those that are spilled.
  std::vector<int64_t> rows_;                 // By partition.
  std::vector<std::vector<Output>> outputs_;  // By partition.
  size_t output_count_ = 0;
};

}  // namespace calve
