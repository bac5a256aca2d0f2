#pragma once

#include <arrow/buffer.h>
#include <arrow/util/compression.h>
#include <zstd.h>

#include <memory>
#include <string>
#include <string_view>

namespace calve {

// What a column's pages have shown. Where zstd finds as much by searching only the last few hundred bytes, as in
// numbers, ids and URLs, that is faster: it stops chasing chance matches.
struct CompressionHistory {
  int64_t pages = 0;
  bool search_nearby = false;
};

// For one thread at a time.
class PageCompressor {
 public:
  PageCompressor(arrow::Compression::type codec, int level);

  std::shared_ptr<arrow::Buffer> Compress(std::string_view page, CompressionHistory& history);

 private:
  std::string_view Zstd(std::string_view page, bool search_nearby);

  int level_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_;  // Arrow's codec would set one up for every page.
  std::unique_ptr<arrow::util::Codec> other_;
  std::string scratch_;
};

}  // namespace calve
