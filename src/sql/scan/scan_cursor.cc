#include "sql/scan/scan_cursor.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <duckdb/storage/table/column_segment.hpp>
#include <numeric>
#include <span>

#include "base/error.h"
#include "sql/engine/convert/types.h"
#include "sql/scan/statistics.h"

namespace calve {

ScanCursor::ScanCursor(duckdb::ClientContext& context, ScanWork& work, const duckdb::TableFunctionInitInput& input)
    : context_(&context), work_(&work), outputs_(input.projection_ids.begin(), input.projection_ids.end()) {
  for (const ScanWork::Column& column : work.columns()) fillers_.emplace_back(column.used);
  if (outputs_.empty()) {
    outputs_.resize(fillers_.size());
    std::ranges::iota(outputs_, 0);
  }
  if (!input.filters || input.filters->filters.empty()) return;
  duckdb::vector<duckdb::LogicalType> types;
  for (const auto& [column, test] : input.filters->filters) {
    filters_.push_back({column, test.get(), duckdb::TableFilterState::Initialize(context, *test)});
    types.push_back(ToEngineType(work.columns()[column].field->type));
  }
  filter_order_.emplace(*input.filters);
  tested_.Initialize(context, types);
}

void ScanCursor::Next(duckdb::DataChunk& output) {
  while (NextBatch()) {
    const Cells cells{.first = row_, .count = std::min<int64_t>(batch_->num_rows() - row_, STANDARD_VECTOR_SIZE)};
    row_ += cells.count;
    duckdb::SelectionVector selection;
    const auto passed = static_cast<int64_t>(Select(cells, selection));
    if (passed == 0) continue;
    const Cells chosen = passed == cells.count ? cells : Cells{cells.first, passed, selection.data()};
    for (size_t at = 0; at < outputs_.size(); ++at) {
      Fill(outputs_[at], chosen, output.data[at]);
      CheckPromise(work_->columns()[outputs_[at]], output.data[at], passed);
    }
    output.SetCardinality(passed);
    return;
  }
}

// False at the end of the scan.
bool ScanCursor::NextBatch() {
  while (!batch_ || row_ == batch_->num_rows()) {
    if (context_->interrupted) throw duckdb::InterruptException();
    row_ = 0;
    batch_ = split_.next ? split_.next() : nullptr;
    if (batch_) continue;
    split_.next = nullptr;
    std::optional<ScanWork::OpenSplit> split = work_->Take();
    if (!split) return false;
    split_ = *std::move(split);
  }
  return true;
}

duckdb::idx_t ScanCursor::Select(const Cells& cells, duckdb::SelectionVector& selection) {
  duckdb::idx_t passed = cells.count;
  if (!filter_order_) return passed;
  tested_.Reset();
  const duckdb::AdaptiveFilterState timing = filter_order_->BeginFilter();
  for (const duckdb::idx_t at : filter_order_->permutation) {
    const Filter& filter = filters_[at];
    duckdb::Vector& vector = tested_.data[at];
    Fill(filter.column, cells, vector);
    duckdb::UnifiedVectorFormat format;
    vector.ToUnifiedFormat(cells.count, format);
    duckdb::ColumnSegment::FilterSelection(selection, vector, format, *filter.test, *filter.state, cells.count, passed);
    if (passed == 0) break;
  }
  filter_order_->EndFilter(timing);
  // An OR gives the rows of one branch after those of another.
  const std::span rows(selection.data(), selection.IsSet() ? passed : 0);
  if (!std::ranges::is_sorted(rows)) std::ranges::sort(rows);
  return passed;
}

void ScanCursor::Fill(size_t column, const Cells& cells, duckdb::Vector& vector) {
  const ScanWork::Column& source = work_->columns()[column];
  if (source.field == nullptr) {
    vector.Reference(duckdb::Value(vector.GetType()));
  } else {
    fillers_[column].Fill(batch_->column_data(source.place), cells, vector);
  }
}

void ScanCursor::CheckPromise(const ScanWork::Column& column, duckdb::Vector& vector, int64_t count) const {
  const bool has_stray_null = !column.promised.may_have_null && batch_->column_data(column.place)->GetNullCount() != 0;
  if (!has_stray_null && IsWithinBounds(column.promised, vector, count)) return;
  Fail(ErrorKind::kInvalid,
       "{}: column {} holds {}. `calve scan` without a filter reads it, and compaction writes new metrics",
       split_.file->location, Quote(column.field->name),
       has_stray_null ? "a null, but the table's metrics count none"
                      : "a value outside the bounds in the table's metrics");
}

}  // namespace calve
