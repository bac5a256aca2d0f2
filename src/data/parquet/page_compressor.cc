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

std::shared_ptr<arrow::Buffer> PageCompressor::Compress(std::string_view page) {
  const auto* input = reinterpret_cast<const uint8_t*>(page.data());
  if (zstd_) {
    scratch_.resize(std::max(scratch_.size(), ZSTD_compressBound(page.size())));
    const size_t size = ZSTD_compressCCtx(zstd_.get(), scratch_.data(), scratch_.size(), input, page.size(), level_);
    if (ZSTD_isError(size) != 0) Fail(ErrorKind::kIo, "zstd failed: {}", ZSTD_getErrorName(size));
    page = {scratch_.data(), size};
  } else if (other_) {
    scratch_.resize(std::max<size_t>(scratch_.size(), other_->MaxCompressedLen(std::ssize(page), input)));
    auto* output = reinterpret_cast<uint8_t*>(scratch_.data());
    const int64_t size = Unwrap(other_->Compress(std::ssize(page), input, std::ssize(scratch_), output));
    page = {scratch_.data(), static_cast<size_t>(size)};
  }
  return arrow::Buffer::FromString(std::string(page));
}

}  // namespace calve
