#include "data/parquet/column_chunk.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "data/parquet/hybrid_encoding.h"

namespace calve {
namespace {

constexpr int64_t kRowsBetweenPageChecks = 1024;
constexpr size_t kLongestStatistic = 1024;

// No `levels` means that all `count` are at `highest`.
void EncodeLevels(std::span<const uint16_t> levels, int64_t count, uint16_t highest, std::string& out) {
  if (highest == 0) return;
  const size_t start = out.size();
  out.append(sizeof(uint32_t), '\0');
  if (levels.empty()) {
    AppendRun(highest, count, std::bit_width(highest), out);
  } else {
    AppendHybrid(levels, std::bit_width(highest), out);
  }
  const auto length = static_cast<uint32_t>(out.size() - start - sizeof(uint32_t));
  std::memcpy(out.data() + start, &length, sizeof length);
}

int32_t PageLength(const std::string& page) {
  if (page.size() > INT32_MAX) Fail(ErrorKind::kInvalid, "a column has over 2 GiB in a few rows, too much for a page");
  return static_cast<int32_t>(page.size());
}

}  // namespace

ColumnChunk::ColumnChunk(const parquet::ColumnDescriptor& column, const LeafPath& path, ChunkWorkspace& workspace)
    : column_(&column),
      path_(&path),
      workspace_(&workspace),
      values_(MakeValueEncoder(column, workspace.settings.dictionary_bytes)) {}

void ColumnChunk::Append(const arrow::RecordBatch& batch) {
  const ParquetSettings& settings = workspace_->settings;
  LeafCells& cells = workspace_->cells;
  for (int64_t row = 0; row < batch.num_rows();) {
    const int64_t rows = std::min({batch.num_rows() - row, settings.page_rows - page_rows_, kRowsBetweenPageChecks});
    cells.Load(batch, *path_, static_cast<int32_t>(row), static_cast<int32_t>(rows));
    AppendLevels(cells);
    values_->Append(cells);
    if (bloom_) values_->AddTo(*bloom_, cells);
    row += rows;
    page_rows_ += rows;
    const bool full = values_->page_bytes() + (page_slots_ / 8) >= settings.page_bytes;
    if (full || page_rows_ == settings.page_rows || values_->must_end_page()) EndPage();
  }
}

void ColumnChunk::AppendLevels(const LeafCells& cells) {
  const auto slots = cells.slots();
  const auto highest = static_cast<uint16_t>(column_->max_definition_level());
  const int64_t start = page_slots_;
  page_slots_ += slots.empty() ? std::ssize(cells.present()) : std::ssize(slots);
  page_nulls_ += page_slots_ - start - std::ssize(cells.present());
  if (page_nulls_ > 0) {
    definitions_.resize(page_slots_, highest);
    std::ranges::transform(slots, definitions_.begin() + start, &LeafCells::Slot::definition);
  }
  if (column_->max_repetition_level() > 0) {
    repetitions_.resize(page_slots_);
    std::ranges::transform(slots, repetitions_.begin() + start, &LeafCells::Slot::repetition);
  }
}

void ColumnChunk::EndPage() {
  std::string& page = workspace_->page;
  page.clear();
  EncodeLevels(repetitions_, page_slots_, column_->max_repetition_level(), page);
  EncodeLevels(definitions_, page_slots_, column_->max_definition_level(), page);
  const size_t values_start = page.size();
  const PageValues values = values_->EndPage(page);
  const Strides strides = values.uses_dictionary ? Strides() : PlainStrides(values_start, page.size());
  const int32_t length = PageLength(page);
  // A page with no bounds takes the column out of the page index, where a reader would otherwise skip its NaNs.
  pages_.emplace_back(workspace_->compressor.Compress(page, workspace_->histories[column_], strides),
                      static_cast<int32_t>(page_slots_),
                      values.uses_dictionary ? parquet::Encoding::RLE_DICTIONARY : parquet::Encoding::PLAIN,
                      parquet::Encoding::RLE, parquet::Encoding::RLE, length,
                      Statistics(values.has_nan ? ValueRange() : values.range, page_slots_, page_nulls_), rows_,
                      Sizes(values.value_bytes));
  compressed_bytes_ += pages_.back().size();
  uncompressed_bytes_ += length;
  value_bytes_ += values.value_bytes;
  range_.Include(values.range);
  rows_ += std::exchange(page_rows_, 0);
  slots_ += std::exchange(page_slots_, 0);
  nulls_ += std::exchange(page_nulls_, 0);
  definitions_.clear();
  repetitions_.clear();
}

// The open page's values, if they may all have one width. A string's record ends with the length of the next.
Strides ColumnChunk::PlainStrides(size_t start, size_t end) const {
  const auto count = static_cast<size_t>(page_slots_ - page_nulls_);
  if (count == 0 || (end - start) % count != 0) return {};
  const bool has_lengths = column_->physical_type() == parquet::Type::BYTE_ARRAY;
  return {.first = start + (has_lengths ? sizeof(uint32_t) : 0), .width = (end - start) / count};
}

parquet::EncodedStatistics ColumnChunk::Statistics(const ValueRange& range, int64_t slots, int64_t nulls) const {
  parquet::EncodedStatistics statistics;
  statistics.set_null_count(nulls);
  statistics.all_null_value = nulls == slots;
  statistics.set_is_signed(column_->sort_order() == parquet::SortOrder::SIGNED);
  if (IsNull(range.least) || column_->sort_order() == parquet::SortOrder::UNKNOWN) return statistics;
  std::string least = values_->Statistic(range.least);
  std::string greatest = values_->Statistic(range.greatest);
  if (std::max(least.size(), greatest.size()) > kLongestStatistic) return statistics;
  statistics.set_min(std::move(least)).set_max(std::move(greatest));
  statistics.is_min_value_exact = statistics.is_max_value_exact = true;
  return statistics;
}

parquet::SizeStatistics ColumnChunk::Sizes(int64_t value_bytes) const {
  if (column_->physical_type() != parquet::Type::BYTE_ARRAY) return {};
  return {.unencoded_byte_array_data_bytes = value_bytes};
}

int64_t ColumnChunk::WriteTo(parquet::PageWriter& out, parquet::ColumnChunkMetaDataBuilder& metadata) {
  if (page_rows_ > 0) EndPage();
  int64_t bytes = 0;
  const bool has_dictionary = pages_.front().encoding() != parquet::Encoding::PLAIN;
  if (has_dictionary) {
    std::string& page = workspace_->page;
    page.clear();
    const int32_t count = values_->WriteDictionary(page);
    bytes += out.WriteDictionaryPage({std::make_shared<arrow::Buffer>(page), count, parquet::Encoding::PLAIN});
  }
  for (const parquet::DataPageV1& page : pages_) bytes += out.WriteDataPage(page);
  metadata.SetStatistics(Statistics(range_, slots_, nulls_));
  if (const parquet::SizeStatistics sizes = Sizes(value_bytes_); sizes.is_set()) metadata.SetSizeStatistics(sizes);
  out.Close(has_dictionary, has_dictionary && pages_.back().encoding() == parquet::Encoding::PLAIN);
  return bytes;
}

int64_t ColumnChunk::size() const {
  const int64_t open = values_->page_bytes() + values_->dictionary_bytes();
  return compressed_bytes_ + (pages_.empty() ? open : open * compressed_bytes_ / uncompressed_bytes_);
}

int64_t ColumnChunk::memory() const {
  return compressed_bytes_ + values_->memory() + (bloom_ ? bloom_->memory() : 0) +
         static_cast<int64_t>(sizeof *this + (pages_.capacity() * sizeof(parquet::DataPageV1)) +
                              ((definitions_.capacity() + repetitions_.capacity()) * sizeof(uint16_t)));
}

}  // namespace calve
