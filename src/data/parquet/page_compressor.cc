#include "data/parquet/page_compressor.h"

#include "data/arrow_status.h"

namespace calve {

PageCompressor::PageCompressor(arrow::Compression::type codec, int level)
    : level_(level), zstd_(nullptr, ZSTD_freeCCtx) {
  if (codec == arrow::Compression::ZSTD) {
    zstd_.reset(ZSTD_createCCtx());
    if (!zstd_) throw std::bad_alloc();
  } else if (codec != arrow::Compression::UNCOMPRESSED) {
    other_ = Unwrap(arrow::util::Codec::Create(codec, level));
  }
}

std::shared_ptr<arrow::Buffer> PageCompressor::Compress(std::string_view page, CompressionHistory& history) {
  const auto* input = reinterpret_cast<const uint8_t*>(page.data());
  if (zstd_) {
    constexpr int64_t kPagesBetweenTrials = 32;
    if (level_ == 1 && history.pages++ % kPagesBetweenTrials == 1) {
      const size_t nearby = Zstd(page, true).size();
      page = Zstd(page, false);
      history.search_nearby = nearby <= page.size() + (page.size() / 64);
    } else {
      page = Zstd(page, history.search_nearby);
    }
  } else if (other_) {
    scratch_.resize(std::max<size_t>(scratch_.size(), other_->MaxCompressedLen(std::ssize(page), input)));
    auto* output = reinterpret_cast<uint8_t*>(scratch_.data());
    const int64_t size = Unwrap(other_->Compress(std::ssize(page), input, std::ssize(scratch_), output));
    page = {scratch_.data(), static_cast<size_t>(size)};
  }
  return arrow::Buffer::FromString(std::string(page));
}

std::string_view PageCompressor::Zstd(std::string_view page, bool search_nearby) {
  constexpr int kNearbyHashBits = 7;
  const auto checked = [](size_t result) {
    if (ZSTD_isError(result) != 0) Fail(ErrorKind::kIo, "zstd failed: {}", ZSTD_getErrorName(result));
    return result;
  };
  checked(ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_compressionLevel, level_));
  checked(ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_hashLog, search_nearby ? kNearbyHashBits : 0));
  scratch_.resize(std::max(scratch_.size(), ZSTD_compressBound(page.size())));
  return {scratch_.data(),
          checked(ZSTD_compress2(zstd_.get(), scratch_.data(), scratch_.size(), page.data(), page.size()))};
}

}  // namespace calve
