#include "data/parquet/skip/group_rows.h"

#include <arrow/record_batch.h>
#include <parquet/size_statistics.h>

#include "data/arrow_status.h"
#include "data/parquet/skip/compact_columns.h"
#include "data/parquet/skip/flat_strings.h"

namespace calve {
namespace {

constexpr int64_t kMostBatchRows = 32'768;
constexpr size_t kBatchBytes = 8 << 20;
constexpr size_t kBatchBytesPerColumn = 16 << 10;  // Keeps the fixed cost of a column small in very wide tables.

int64_t BatchRowsFor(const parquet::RowGroupMetaData& group, const std::vector<int>& leaves) {
  double bytes = 1;
  for (const int leaf : leaves) {
    const auto chunk = group.ColumnChunk(leaf);
    // A dictionary hides how large the values are once they are spelled out.
    const auto sizes = chunk->size_statistics();
    const int64_t spelled_out = sizes ? sizes->unencoded_byte_array_data_bytes.value_or(0) : 0;
    bytes += std::max({static_cast<double>(chunk->total_uncompressed_size()), static_cast<double>(spelled_out),
                       static_cast<double>(chunk->num_values()) * sizeof(int64_t), 0.0});
  }
  const auto batch_bytes = static_cast<double>(std::max(kBatchBytes, leaves.size() * kBatchBytesPerColumn));
  const double rows = batch_bytes * static_cast<double>(group.num_rows()) / bytes;
  return static_cast<int64_t>(std::clamp<double>(rows, 1, kMostBatchRows));
}

}  // namespace

GroupRows::GroupRows(parquet::arrow::FileReader& reader, SkippingFile& file, int group, const std::vector<int>& leaves,
                     Intervals wanted, const std::vector<int>& compact)
    : group_(group), wanted_(std::move(wanted)) {
  const parquet::SchemaDescriptor& schema = *file.metadata()->schema();
  for (auto first = leaves.begin(); first != leaves.end();) {
    const auto last = std::find_if(
        first, leaves.end(), [&](int leaf) { return schema.GetColumnRoot(leaf) != schema.GetColumnRoot(*first); });
    Intervals rows = file.KeepRows(group, {first, last}, wanted_);
    const bool is_strings = IsFlatStrings(reader, *first);
    const bool is_compact = std::ranges::contains(compact, *first);
    const bool may_join = !strands_.empty() && !strands_.back().is_strings && !strands_.back().is_compact;
    if (is_strings || is_compact || !may_join || strands_.back().rows != rows) {
      strands_.push_back({.is_strings = is_strings, .is_compact = is_compact, .rows = std::move(rows)});
    }
    strands_.back().leaves.insert(strands_.back().leaves.end(), first, last);
    first = last;
  }
  file.Prefetch(group, leaves);
  const int64_t batch_rows = BatchRowsFor(*file.metadata()->RowGroup(group), leaves);
  reader.set_batch_size(batch_rows);
  for (Strand& strand : strands_) {
    const int leaf = strand.leaves.front();
    if (strand.is_compact) strand.batches = ReadCompactColumn(reader, group, leaf, batch_rows);
    if (!strand.batches && strand.is_strings) strand.batches = ReadFlatStrings(reader, group, leaf, batch_rows);
    if (!strand.batches) strand.batches = Unwrap(reader.GetRecordBatchReader({group}, strand.leaves));
    strand.row = strand.rows.front().begin;
  }
}

std::optional<GroupRows::Run> GroupRows::Next() {
  if (next_ == wanted_.size()) return std::nullopt;
  const int64_t first = wanted_[next_].begin;
  int64_t count = std::min(wanted_[next_].size(), kMostBatchRows);
  for (Strand& strand : strands_) {
    Advance(strand, first);
    count = std::min(count, strand.held->num_rows());
  }
  Run run{.rows = {first, first + count}};
  for (const Strand& strand : strands_) {
    for (const ColumnData& column : strand.held->column_data()) {
      run.columns.push_back(count == column->length ? column : column->Slice(0, count));
    }
  }
  wanted_[next_].begin += count;
  if (wanted_[next_].size() == 0) ++next_;
  return run;
}

// Makes `held` start at `row`.
void GroupRows::Advance(Strand& strand, int64_t row) const {
  int64_t surplus = 0;
  for (; strand.rows[strand.interval].end <= row; strand.row = strand.rows[++strand.interval].begin) {
    surplus += strand.rows[strand.interval].end - strand.row;
  }
  surplus += row - std::exchange(strand.row, row);
  while (!strand.held || surplus >= strand.held->num_rows()) {
    if (strand.held) surplus -= std::exchange(strand.held, nullptr)->num_rows();
    strand.held = Unwrap(strand.batches->Next());
    if (!strand.held || strand.held->num_rows() == 0) {
      Fail(ErrorKind::kInvalid, "row group {} does not hold the rows that the footer claims", group_);
    }
    Check(strand.held->Validate());
  }
  if (surplus > 0) strand.held = strand.held->Slice(surplus);
}

}  // namespace calve
