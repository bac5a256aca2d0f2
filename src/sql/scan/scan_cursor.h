#pragma once

#include <duckdb.hpp>
#include <duckdb/execution/adaptive_filter.hpp>
#include <duckdb/planner/table_filter_state.hpp>
#include <optional>
#include <vector>

#include "sql/engine/convert/to_chunk.h"
#include "sql/scan/scan_work.h"

namespace calve {

// One thread's part in a scan. It converts a filter's column, applies the filter as DuckDB's own tables do, and
// converts the other columns only for the rows that are left.
class ScanCursor final : public duckdb::LocalTableFunctionState {
 public:
  ScanCursor(duckdb::ClientContext& context, ScanWork& work, const duckdb::TableFunctionInitInput& input);

  // Leaves `output` empty only at the end.
  void Next(duckdb::DataChunk& output);

  // Of the split that the last rows came from.
  size_t split_number() const { return split_.number; }

 private:
  struct Filter {
    size_t column;
    const duckdb::TableFilter* test;
    duckdb::unique_ptr<duckdb::TableFilterState> state;
  };

  bool NextBatch();
  duckdb::idx_t Select(const Cells& cells, duckdb::SelectionVector& selection);
  void Fill(size_t column, const Cells& cells, duckdb::Vector& vector);
  void CheckPromise(const ScanWork::Column& column, duckdb::Vector& vector, int64_t count) const;

  duckdb::ClientContext* context_;
  ScanWork* work_;
  std::vector<VectorFiller> fillers_;  // For each of the work's columns.
  std::vector<size_t> outputs_;        // Those that DuckDB wants back.
  std::vector<Filter> filters_;
  std::optional<duckdb::AdaptiveFilter> filter_order_;
  duckdb::DataChunk tested_;  // A vector for each filter.
  ScanWork::OpenSplit split_;
  Batch batch_;
  int64_t row_ = 0;
};

}  // namespace calve
