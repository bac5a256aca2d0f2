#pragma once

#include <parquet/bloom_filter.h>

#include <string_view>
#include <vector>

#include "data/parquet/parquet_settings.h"

namespace calve {

// Makes the bloom filter of one column chunk, as small as its distinct values allow.
class BloomBuilder {
 public:
  explicit BloomBuilder(BloomSettings settings);

  // A value in the plain encoding, without a length.
  void Add(std::string_view bytes);

  // Call it once.
  void WriteTo(arrow::io::OutputStream& out);

  int64_t memory() const;

 private:
  void StartFilter(uint32_t bytes);

  BloomSettings settings_;
  std::vector<uint64_t> hashes_;  // Until they would outweigh the largest filter.
  parquet::BlockSplitBloomFilter filter_;
  bool started_ = false;
};

}  // namespace calve
