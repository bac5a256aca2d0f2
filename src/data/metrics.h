#pragma once

#include <map>
#include <vector>

#include "data/arrow_columns.h"
#include "data/file_writer.h"

namespace calve {

using NanCounts = std::map<FieldId, int64_t>;

// Which metrics each column gets, by the table's write.metadata.metrics.* properties. Columns in lists and maps get
// none.
class MetricsPlan {
 public:
  // Fails with kInvalid if a property names no mode.
  MetricsPlan(const Schema& schema, const Properties& properties);

  // No file format counts NaNs for us.
  void CountNans(const arrow::RecordBatch& batch, NanCounts& counts) const;

  // Sorted by field id.
  std::vector<ColumnMetrics> Summarize(const std::vector<ColumnFacts>& columns, const NanCounts& nans) const;

 private:
  struct Column {
    Type type;
    int32_t bound_length = 0;  // Zero: counts only.
  };

  std::map<FieldId, Column> columns_;
  std::map<FieldId, ColumnPath> floats_;
};

}  // namespace calve
