#pragma once

#include <arrow/buffer.h>
#include <arrow/util/compression.h>
#include <zstd.h>

#include <memory>
#include <string>
#include <string_view>

namespace calve {

// For one thread at a time.
class PageCompressor {
 public:
  PageCompressor(arrow::Compression::type codec, int level);

  std::shared_ptr<arrow::Buffer> Compress(std::string_view page);

 private:
  int level_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_;  // Arrow's codec would set one up for every page.
  std::unique_ptr<arrow::util::Codec> other_;
  std::string scratch_;
};

}  // namespace calve
