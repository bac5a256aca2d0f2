#pragma once

#include <arrow/buffer.h>
#include <arrow/util/compression.h>
#include <zstd.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "data/zstd/stride_frame.h"

namespace calve {

// What trials on a column's pages have shown: which quicker way gives about the size that zstd's level 1 does.
struct CompressionHistory {
  int64_t pages = 0;

  // Searching only the last few hundred bytes, as for URLs. zstd then stops chasing chance matches.
  bool search_nearby = false;

  // No search at all, which left this share of the trial's page. A page that shrinks by more or less has other values.
  std::optional<double> stride_share;
};

// For one thread at a time.
class PageCompressor {
 public:
  PageCompressor(arrow::Compression::type codec, int level);

  std::shared_ptr<arrow::Buffer> Compress(std::string_view page, CompressionHistory& history, Strides strides = {});

 private:
  std::string_view QuickestZstd(std::string_view page, CompressionHistory& history, Strides strides);
  std::string_view TryEachWay(std::string_view page, CompressionHistory& history, Strides strides);
  std::string_view Zstd(std::string_view page, bool search_nearby);

  int level_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_;  // Arrow's codec would set one up for every page.
  std::unique_ptr<arrow::util::Codec> other_;
  std::string scratch_;
};

}  // namespace calve
