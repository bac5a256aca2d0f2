#pragma once

#include <map>
#include <vector>

#include "spec/data_file.h"
#include "spec/table_metadata.h"
#include "table/inspect/cell.h"

namespace calve {

// One tuple type for the partitions of every spec: each partition field there ever was, by id, under its latest name.
// Those whose source column has been dropped are left out.
class AllPartitions {
 public:
  explicit AllPartitions(const TableMetadata& table);

  bool empty() const { return fields_.empty(); }
  Field Column() const { return {.name = "partition", .type = StructType(fields_), .required = true}; }

  // For each field of the tuple, its position in that spec, or kAbsent.
  static constexpr size_t kAbsent = SIZE_MAX;
  const std::vector<size_t>& PositionsIn(int32_t spec_id) const { return positions_.at(spec_id); }

  // Null in the fields that the file's spec lacks.
  Partition Widen(const DataFile& file) const;

 private:
  std::vector<Field> fields_;
  std::map<int32_t, std::vector<size_t>> positions_;
};

Cell PartitionCell(const Partition& partition);

}  // namespace calve
