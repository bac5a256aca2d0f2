#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/arrow_columns.h"

namespace calve {

// The way from a batch to one primitive column. A map counts as a list of required structs.
struct LeafPath {
  struct Hop {
    int child = 0;
    bool optional = false;
  };
  std::vector<Hop> hops;
};

// The paths of the columns that a Parquet file of this schema has, in its order.
std::vector<LeafPath> LeafPaths(const arrow::Schema& schema);

// Some rows of one primitive column, flattened as Parquet stores them: a slot for every value, null and empty list.
class LeafCells {
 public:
  struct Slot {
    int32_t cell;  // Negative if the slot has no value.
    uint16_t definition;
    uint16_t repetition;
  };

  // The batch must outlive the use of what follows.
  void Load(const arrow::RecordBatch& batch, const LeafPath& path, int32_t first_row, int32_t rows);

  const arrow::ArrayData& column() const { return *column_; }

  // The cells of column() that are values.
  std::span<const int32_t> present() const { return present_; }

  // Empty in the usual case: one value in every row.
  std::span<const Slot> slots() const { return slots_; }

 private:
  void StopAtNulls();
  void EnterList(uint16_t repetition);

  const arrow::ArrayData* column_ = nullptr;
  std::span<const int32_t> present_;  // In one of the next two.
  std::vector<int32_t> counting_;     // 0, 1, 2 and so on.
  std::vector<int32_t> picked_;
  std::vector<Slot> slots_;
  std::vector<Slot> outer_slots_;
};

}  // namespace calve
