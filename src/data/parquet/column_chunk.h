#pragma once

#include <parquet/column_page.h>
#include <parquet/column_writer.h>
#include <parquet/metadata.h>

#include <map>
#include <vector>

#include "data/parquet/page_compressor.h"
#include "data/parquet/parquet_settings.h"
#include "data/parquet/value_encoder.h"

namespace calve {

// What the chunks of one thread share.
struct ChunkWorkspace {
  explicit ChunkWorkspace(const ParquetSettings& chosen) : settings(chosen), compressor(chosen.codec, chosen.level) {}

  ParquetSettings settings;
  PageCompressor compressor;
  std::map<const parquet::ColumnDescriptor*, CompressionHistory> histories;
  LeafCells cells;
  std::string page;
};

// One column of one row group, held as compressed pages until it is written. Pages end between rows.
class ColumnChunk {
 public:
  // The arguments must outlive the chunk.
  ColumnChunk(const parquet::ColumnDescriptor& column, const LeafPath& path, ChunkWorkspace& workspace);

  // Only before the first rows.
  void StartBloomFilter(BloomSettings settings) { bloom_ = std::make_unique<BloomBuilder>(settings); }
  std::unique_ptr<BloomBuilder> TakeBloomFilter() { return std::move(bloom_); }  // Null if none was started.

  void Append(const arrow::RecordBatch& batch);

  // Writes the pages, fills in `metadata` and closes `out`. Returns the size before compression. Call it once.
  int64_t WriteTo(parquet::PageWriter& out, parquet::ColumnChunkMetaDataBuilder& metadata);

  int64_t size() const;  // Once written; an estimate.
  int64_t memory() const;

  // Complete after WriteTo().
  int64_t slots() const { return slots_; }
  int64_t nulls() const { return nulls_; }
  int64_t page_count() const { return std::ssize(pages_); }
  const ValueRange& range() const { return range_; }

 private:
  void AppendLevels(const LeafCells& cells);
  void EndPage();
  Strides PlainStrides(size_t start, size_t end) const;
  parquet::EncodedStatistics Statistics(const ValueRange& range, int64_t slots, int64_t nulls) const;
  parquet::SizeStatistics Sizes(int64_t value_bytes) const;

  const parquet::ColumnDescriptor* column_;
  const LeafPath* path_;
  ChunkWorkspace* workspace_;
  std::unique_ptr<ValueEncoder> values_;
  std::unique_ptr<BloomBuilder> bloom_;

  // The open page. Its levels are empty for as long as every row has exactly one value.
  std::vector<uint16_t> definitions_;
  std::vector<uint16_t> repetitions_;
  int64_t page_rows_ = 0;
  int64_t page_slots_ = 0;
  int64_t page_nulls_ = 0;

  // The pages before it.
  std::vector<parquet::DataPageV1> pages_;
  int64_t compressed_bytes_ = 0;
  int64_t uncompressed_bytes_ = 0;
  int64_t value_bytes_ = 0;
  int64_t rows_ = 0;
  int64_t slots_ = 0;
  int64_t nulls_ = 0;
  ValueRange range_;
};

}  // namespace calve
