#pragma once

#include <parquet/file_reader.h>

#include <map>
#include <span>

#include "data/parquet/skip/page_map.h"

namespace calve {

// A Parquet file whose column chunks can be made to lack pages, which are then neither fetched nor decoded. Arrow's
// reader selects no rows, but takes whatever pages it is given.
class SkippingFile final : public parquet::ParquetFileReader::Contents {
 public:
  SkippingFile(std::shared_ptr<arrow::io::RandomAccessFile> input, const parquet::ReaderProperties& properties);

  // Cuts down the chunks of `leaves`, which make up one column, as far as `wanted` and the page breaks that they share
  // allow. Returns the rows that are left. It holds until the next call for the same leaves.
  Intervals KeepRows(int group, std::span<const int> leaves, const Intervals& wanted);

  // Asks ahead for the pages of those leaves that KeepRows() has left.
  void Prefetch(int group, std::span<const int> leaves);

  void Close() override { whole_->Close(); }
  std::shared_ptr<parquet::RowGroupReader> GetRowGroup(int group) override;
  std::shared_ptr<parquet::FileMetaData> metadata() const override { return whole_->metadata(); }
  std::shared_ptr<parquet::PageIndexReader> GetPageIndexReader() override { return whole_->GetPageIndexReader(); }
  parquet::BloomFilterReader& GetBloomFilterReader() override { return whole_->GetBloomFilterReader(); }

 private:
  class Group;

  struct CutChunk {
    Interval dictionary;
    std::vector<PageExtent> pages;
  };

  std::shared_ptr<arrow::io::RandomAccessFile> input_;
  parquet::ReaderProperties properties_;
  std::unique_ptr<Contents> whole_;
  int indexed_group_ = -1;
  std::shared_ptr<parquet::RowGroupPageIndexReader> index_;  // Null if that row group has none.
  std::map<int, CutChunk> cuts_;                             // By leaf.
};

}  // namespace calve
