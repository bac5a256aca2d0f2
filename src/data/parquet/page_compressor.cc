#include "data/parquet/page_compressor.h"

#include <algorithm>
#include <cmath>

#include "data/arrow_status.h"

namespace calve {
namespace {

constexpr double kShareTolerance = 1.0 / 64;  // Several times the speed is worth a bit for each long.

double ShareOf(size_t size, std::string_view page) {
  return static_cast<double>(size) / static_cast<double>(page.size());
}

}  // namespace

PageCompressor::PageCompressor(arrow::Compression::type codec, int level)
    : level_(level), zstd_(nullptr, ZSTD_freeCCtx) {
  if (codec == arrow::Compression::ZSTD) {
    zstd_.reset(ZSTD_createCCtx());
    if (!zstd_) throw std::bad_alloc();
  } else if (codec != arrow::Compression::UNCOMPRESSED) {
    other_ = Unwrap(arrow::util::Codec::Create(codec, level));
  }
}

std::shared_ptr<arrow::Buffer> PageCompressor::Compress(std::string_view page, CompressionHistory& history,
                                                        Strides strides) {
  const auto* input = reinterpret_cast<const uint8_t*>(page.data());
  if (zstd_) {
    page = level_ == 1 ? QuickestZstd(page, history, strides) : Zstd(page, false);
  } else if (other_) {
    scratch_.resize(std::max<size_t>(scratch_.size(), other_->MaxCompressedLen(std::ssize(page), input)));
    auto* output = reinterpret_cast<uint8_t*>(scratch_.data());
    const int64_t size = Unwrap(other_->Compress(std::ssize(page), input, std::ssize(scratch_), output));
    page = {scratch_.data(), static_cast<size_t>(size)};
  }
  return arrow::Buffer::FromString(std::string(page));
}

std::string_view PageCompressor::QuickestZstd(std::string_view page, CompressionHistory& history, Strides strides) {
  constexpr int64_t kPagesBetweenTrials = 64;
  if (history.pages++ % kPagesBetweenTrials == 1) return TryEachWay(page, history, strides);
  if (history.stride_share) {
    const std::string_view frame = CompressStrides(page, strides, scratch_);
    if (!frame.empty() && std::abs(ShareOf(frame.size(), page) - *history.stride_share) <= kShareTolerance)
      return frame;
  }
  return Zstd(page, history.search_nearby);
}

std::string_view PageCompressor::TryEachWay(std::string_view page, CompressionHistory& history, Strides strides) {
  const size_t strided = CompressStrides(page, strides, scratch_).size();
  const size_t nearby = Zstd(page, true).size();
  const std::string_view frame = Zstd(page, false);
  history.search_nearby = nearby <= frame.size() + (frame.size() / 64);
  history.stride_share.reset();
  if (strided > 0 && ShareOf(strided, page) <= ShareOf(std::min(nearby, frame.size()), page) + kShareTolerance) {
    history.stride_share = ShareOf(strided, page);
  }
  return frame;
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
