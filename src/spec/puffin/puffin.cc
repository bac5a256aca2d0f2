#include "spec/puffin.h"

#include <lz4frame.h>

#include <array>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "avro/compression.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/version.h"
#include "spec/codec/json.h"

namespace calve {
namespace {

constexpr std::string_view kPuffinMagic = "PFA1";
constexpr int64_t kMagicBytes = 4;
constexpr int64_t kTrailerBytes = 12;  // The length of the footer's JSON, flags, magic.
constexpr uint32_t kFooterIsCompressed = 1;

void RequireWithinBlockLimit(int64_t size, std::string_view what) {
  if (size <= ProcessLimits().block_bytes) return;
  Fail(ErrorKind::kInvalid, "{} is larger than {}. Raise the limit with --max-block-size", what,
       FormatByteSize(ProcessLimits().block_bytes));
}

std::string DecompressLz4Frame(std::string_view frame) {
  LZ4F_dctx* made = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&made, LZ4F_VERSION)) != 0) throw std::bad_alloc();
  const std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> context(made,
                                                                                     LZ4F_freeDecompressionContext);
  std::string plain;
  std::array<char, 16 << 10> piece{};
  for (size_t wanted = 1; wanted != 0;) {
    size_t written = piece.size();
    size_t consumed = frame.size();
    wanted = LZ4F_decompress(context.get(), piece.data(), &written, frame.data(), &consumed, nullptr);
    if (LZ4F_isError(wanted) != 0 || (wanted != 0 && written + consumed == 0)) {
      Fail(ErrorKind::kInvalid, "the lz4 data is damaged or cut short");
    }
    frame.remove_prefix(consumed);
    plain.append(piece.data(), written);
    RequireWithinBlockLimit(std::ssize(plain), "the decompressed data");
  }
  return plain;
}

void WriteFooterBlob(JsonWriter& out, const PuffinBlob& blob) {
  out.BeginObject().Member("type", blob.about.type);
  WriteIdsMember(out, "fields", blob.about.fields);
  out.Member("snapshot-id", blob.about.snapshot_id).Member("sequence-number", blob.about.sequence_number);
  out.Member("offset", blob.offset).Member("length", blob.length).MemberIfAny("compression-codec", blob.codec);
  if (!blob.about.properties.empty()) WritePropertiesMember(out, "properties", blob.about.properties);
  out.EndObject();
}

PuffinBlob ReadFooterBlob(const JsonView& json, int64_t footer_offset) {
  PuffinBlob blob{.about = ReadStatisticsBlobJson(json),
                  .offset = json.Get("offset").Long(),
                  .length = json.Get("length").Long(),
                  .codec = json.StringOrEmpty("compression-codec")};
  if (blob.offset < kMagicBytes || blob.length < 0 || blob.length > footer_offset - blob.offset) {
    json.Reject("the blob lies outside the file");
  }
  return blob;
}

std::string ReadWholeRange(const ReadRange& read, int64_t offset, int64_t length) {
  RequireWithinBlockLimit(length, "a part of the file");
  std::string bytes = read(offset, length);
  if (std::ssize(bytes) != length) Fail(ErrorKind::kInvalid, "the file is cut short");
  return bytes;
}

std::vector<PuffinBlob> ParseFooter(const ReadRange& read, int64_t file_size) {
  const int64_t room = file_size - (2 * kMagicBytes) - kTrailerBytes;
  const std::string trailer = room < 0 ? "" : ReadWholeRange(read, file_size - kTrailerBytes, kTrailerBytes);
  if (!trailer.ends_with(kPuffinMagic)) Fail(ErrorKind::kInvalid, "not a Puffin file, or cut short");
  std::array<uint32_t, 2> words{};
  std::memcpy(words.data(), trailer.data(), sizeof words);
  const auto [json_size, flags] = words;
  if (std::cmp_greater(json_size, room)) Fail(ErrorKind::kInvalid, "the Puffin footer is longer than the file");
  if (flags > kFooterIsCompressed) Fail(ErrorKind::kInvalid, "the Puffin footer has unknown flags {:#x}", flags);

  const int64_t footer_offset = file_size - kTrailerBytes - json_size - kMagicBytes;
  std::string text = ReadWholeRange(read, footer_offset, kMagicBytes + json_size);
  if (!text.starts_with(kPuffinMagic)) Fail(ErrorKind::kInvalid, "the Puffin footer is not where the file says");
  text.erase(0, kMagicBytes);
  const JsonDocument footer(flags == kFooterIsCompressed ? DecompressLz4Frame(text) : text);
  std::vector<PuffinBlob> blobs;
  for (const JsonView& item : footer.root().Get("blobs").Items()) blobs.push_back(ReadFooterBlob(item, footer_offset));
  return blobs;
}

}  // namespace

PuffinWriter::PuffinWriter() : bytes_(kPuffinMagic) {}

PuffinBlob PuffinWriter::Add(StatisticsBlob about, std::string_view bytes, bool compress) {
  std::string buffer;
  if (compress) bytes = avro::CompressBlock(avro::Codec::kZstandard, bytes, buffer);
  blobs_.push_back({.about = std::move(about),
                    .offset = std::ssize(bytes_),
                    .length = std::ssize(bytes),
                    .codec = compress ? "zstd" : ""});
  bytes_ += bytes;
  return blobs_.back();
}

PuffinWriter::Result PuffinWriter::Finish() {
  JsonWriter out;
  out.BeginObject().ArrayMember("blobs", blobs_, WriteFooterBlob);
  WritePropertiesMember(out, "properties", {{"created-by", Format("Calve {}", Version())}});
  const std::string json = out.EndObject().Finish();

  const std::array<uint32_t, 2> length_and_flags = {static_cast<uint32_t>(json.size()), 0};
  bytes_.append(kPuffinMagic).append(json);
  bytes_.append(reinterpret_cast<const char*>(length_and_flags.data()), sizeof length_and_flags).append(kPuffinMagic);
  return {.bytes = std::move(bytes_), .footer_size = kMagicBytes + std::ssize(json) + kTrailerBytes};
}

std::vector<PuffinBlob> ReadPuffinFooter(const ReadRange& read, int64_t file_size, std::string_view location) try {
  return ParseFooter(read, file_size);
} catch (const Error& error) {
  throw error.At(location);
}

std::string ReadPuffinBlob(const ReadRange& read, const PuffinBlob& blob, std::string_view location) try {
  std::string stored = ReadWholeRange(read, blob.offset, blob.length);
  if (blob.codec.empty()) return stored;
  if (blob.codec == "lz4") return DecompressLz4Frame(stored);
  if (blob.codec != "zstd") Fail(ErrorKind::kInvalid, "a blob has the unknown codec {}", Quote(blob.codec));
  std::string plain;
  avro::DecompressBlock(avro::Codec::kZstandard, stored, plain);
  return plain;
} catch (const Error& error) {
  throw error.At(location);
}

}  // namespace calve
