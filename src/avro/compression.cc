#include "avro/compression.h"

#include <libdeflate.h>
#include <snappy.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <new>

#include "base/error.h"
#include "base/limits.h"

namespace calve::avro {
namespace {

constexpr std::array<std::string_view, 4> kCodecNames = {"null", "deflate", "snappy", "zstandard"};
constexpr int kDeflateLevel = 3;
constexpr int kZstdLevel = 1;
constexpr size_t kSnappyChecksumBytes = 4;

// The calling thread's own context of one kind, made on first use.
template <auto kMake, auto kFree, auto... kArguments>
auto* ThreadContext() {
  using Context = std::remove_pointer_t<decltype(kMake(kArguments...))>;
  thread_local std::unique_ptr<Context, decltype(kFree)> context(kMake(kArguments...), kFree);
  if (context == nullptr) throw std::bad_alloc();
  return context.get();
}

[[noreturn]] void RefuseDamaged(std::string_view codec) {
  Fail(ErrorKind::kInvalid, "the {} data is damaged or cut short", codec);
}

[[noreturn]] void RefuseOversized() {
  Fail(ErrorKind::kInvalid, "the data decompresses to more than {}. Raise the limit with --max-block-size",
       FormatByteSize(ProcessLimits().block_bytes));
}

// Makes room without clearing it.
char* RoomIn(std::string& buffer, size_t size) {
  buffer.clear();
  buffer.resize_and_overwrite(size, [size](char*, size_t) { return size; });
  return buffer.data();
}

// A size that the input states is never trusted with an allocation. Instead `attempt` gets more and more room, until it
// returns the size that it wrote.
template <typename Attempt>
void DecompressGrowing(size_t input_size, std::string& buffer, const Attempt& attempt) {
  const auto limit = static_cast<size_t>(ProcessLimits().block_bytes);
  for (size_t room = std::max(buffer.capacity(), (input_size * 8) + (128 << 10));; room *= 4) {
    room = std::min(room, limit);
    if (const std::optional<size_t> size = attempt(RoomIn(buffer, room), room)) {
      buffer.resize(*size);
      return;
    }
    if (room == limit) RefuseOversized();
  }
}

template <auto kBound, auto kCompress>
void Deflate(std::string_view plain, std::string& buffer) {
  auto* context = ThreadContext<libdeflate_alloc_compressor, libdeflate_free_compressor, kDeflateLevel>();
  const size_t room = kBound(context, plain.size());
  buffer.resize(kCompress(context, plain.data(), plain.size(), RoomIn(buffer, room), room));
}

template <auto kDecompress>
void Inflate(std::string_view name, std::string_view input, std::string& buffer) {
  auto* context = ThreadContext<libdeflate_alloc_decompressor, libdeflate_free_decompressor>();
  DecompressGrowing(input.size(), buffer, [&](char* out, size_t room) -> std::optional<size_t> {
    size_t size = 0;
    const libdeflate_result result = kDecompress(context, input.data(), input.size(), out, room, &size);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return std::nullopt;
    if (result != LIBDEFLATE_SUCCESS) RefuseDamaged(name);
    return size;
  });
}

void CompressZstd(std::string_view plain, std::string& buffer) {
  const size_t room = ZSTD_compressBound(plain.size());
  const size_t size = ZSTD_compressCCtx(ThreadContext<ZSTD_createCCtx, ZSTD_freeCCtx>(), RoomIn(buffer, room), room,
                                        plain.data(), plain.size(), kZstdLevel);
  if (ZSTD_isError(size) != 0) Fail(ErrorKind::kIo, "cannot compress with zstandard: {}", ZSTD_getErrorName(size));
  buffer.resize(size);
}

void DecompressZstd(std::string_view input, std::string& buffer) {
  auto* context = ThreadContext<ZSTD_createDCtx, ZSTD_freeDCtx>();
  DecompressGrowing(input.size(), buffer, [&](char* out, size_t room) -> std::optional<size_t> {
    const size_t size = ZSTD_decompressDCtx(context, out, room, input.data(), input.size());
    if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) return std::nullopt;
    if (ZSTD_isError(size) != 0) RefuseDamaged("zstandard");
    return size;
  });
}

std::string SnappyChecksum(std::string_view plain) {
  const uint32_t big_endian = std::byteswap(libdeflate_crc32(0, plain.data(), plain.size()));
  return {reinterpret_cast<const char*>(&big_endian), kSnappyChecksumBytes};
}

void DecompressSnappy(std::string_view input, std::string& buffer) {
  constexpr size_t kBeyondBestRatio = 32;
  const size_t length = input.size() - std::min(input.size(), kSnappyChecksumBytes);
  size_t size = 0;
  if (!snappy::GetUncompressedLength(input.data(), length, &size) || size > length * kBeyondBestRatio) {
    RefuseDamaged("snappy");
  }
  if (std::cmp_greater(size, ProcessLimits().block_bytes)) RefuseOversized();
  if (!snappy::RawUncompress(input.data(), length, RoomIn(buffer, size)) || !input.ends_with(SnappyChecksum(buffer))) {
    RefuseDamaged("snappy");
  }
}

}  // namespace

std::string_view CodecName(Codec codec) { return kCodecNames[static_cast<size_t>(codec)]; }

std::optional<Codec> ParseCodec(std::string_view name) {
  const auto* found = std::ranges::find(kCodecNames, name);
  if (found == kCodecNames.end()) return std::nullopt;
  return static_cast<Codec>(found - kCodecNames.begin());
}

std::optional<Codec> ParseCodecProperty(std::string_view name) {
  if (name == "gzip") return Codec::kDeflate;
  if (name == "zstd") return Codec::kZstandard;
  if (name == "snappy") return Codec::kSnappy;
  if (name == "uncompressed") return Codec::kNull;
  return std::nullopt;
}

std::string_view CompressBlock(Codec codec, std::string_view plain, std::string& buffer) {
  switch (codec) {
    case Codec::kNull:
      return plain;
    case Codec::kDeflate:
      Deflate<libdeflate_deflate_compress_bound, libdeflate_deflate_compress>(plain, buffer);
      break;
    case Codec::kSnappy:
      snappy::Compress(plain.data(), plain.size(), &buffer);
      buffer += SnappyChecksum(plain);
      break;
    case Codec::kZstandard:
      CompressZstd(plain, buffer);
      break;
  }
  return buffer;
}

std::string_view DecompressBlock(Codec codec, std::string_view block, std::string& buffer) {
  switch (codec) {
    case Codec::kNull:
      return block;
    case Codec::kDeflate:
      Inflate<libdeflate_deflate_decompress>("deflate", block, buffer);
      break;
    case Codec::kSnappy:
      DecompressSnappy(block, buffer);
      break;
    case Codec::kZstandard:
      DecompressZstd(block, buffer);
      break;
  }
  return buffer;
}

bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1F\x8B"); }

std::string Gzip(std::string_view plain) {
  std::string bytes;
  Deflate<libdeflate_gzip_compress_bound, libdeflate_gzip_compress>(plain, bytes);
  return bytes;
}

std::string Gunzip(std::string_view bytes) {
  std::string plain;
  Inflate<libdeflate_gzip_decompress>("gzip", bytes, plain);
  return plain;
}

}  // namespace calve::avro
