#pragma once

#include <parquet/arrow/reader.h>

#include <optional>

#include "data/arrow_columns.h"
#include "data/parquet/skip/skipping_file.h"

namespace calve {

// Reads chosen rows of one row group, with the columns as the file has them.
class GroupRows {
 public:
  struct Run {
    Interval rows;
    std::vector<ColumnData> columns;
  };

  // `reader` reads from `file`. `wanted` is not empty. `compact` are those of the leaves that MayStayCompact().
  GroupRows(parquet::arrow::FileReader& reader, SkippingFile& file, int group, const std::vector<int>& leaves,
            Intervals wanted, const std::vector<int>& compact);

  std::optional<Run> Next();

 private:
  // Neighbouring columns whose pages leave them the same rows.
  struct Strand {
    std::vector<int> leaves;
    bool is_strings = false;  // One column, for ReadFlatStrings().
    bool is_compact = false;  // One column, for ReadCompactColumn().
    Intervals rows;
    std::unique_ptr<arrow::RecordBatchReader> batches;
    Batch held;           // Decoded and not yet used.
    size_t interval = 0;  // Of `rows`: the one in which `held` starts.
    int64_t row = 0;      // At which it starts.
  };

  void Advance(Strand& strand, int64_t row) const;

  int group_;
  Intervals wanted_;  // What is left of them, from `next_` on.
  size_t next_ = 0;
  std::vector<Strand> strands_;
};

}  // namespace calve
