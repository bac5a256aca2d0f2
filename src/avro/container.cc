#include "avro/container.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"

namespace calve::avro {
namespace {

constexpr std::string_view kContainerMagic = "Obj\1";
constexpr const char* kSchemaKey = "avro.schema";
constexpr const char* kCodecKey = "avro.codec";
constexpr size_t kLongestVarint = 10;
constexpr size_t kFetchBytes = 256 << 10;
constexpr size_t kBlockBytes = 256 << 10;

}  // namespace

ContainerReader::ContainerReader(std::string_view file) : unread_(file) { ReadHeader(); }

ContainerReader::ContainerReader(ByteSource source) : source_(std::move(source)) { ReadHeader(); }

void ContainerReader::ReadHeader() {
  Fill(kContainerMagic.size());
  if (!unread_.starts_with(kContainerMagic)) Fail(ErrorKind::kInvalid, "not an Avro file");
  Take(kContainerMagic.size());
  for (int64_t count = TakeLong(); count != 0; count = TakeLong()) {
    if (count < 0) TakeLong();  // The size in bytes of these entries.
    for (; count != 0; count += count < 0 ? 1 : -1) {
      std::string key(Take(TakeSize()));
      metadata_.insert_or_assign(std::move(key), std::string(Take(TakeSize())));
    }
  }
  std::ranges::copy(Take(sync_.size()), sync_.begin());

  if (const auto name = metadata_.find(kCodecKey); name != metadata_.end()) {
    const std::optional<Codec> codec = ParseCodec(name->second);
    if (!codec) Fail(ErrorKind::kInvalid, "the Avro codec {} is not supported", Quote(name->second));
    codec_ = *codec;
  }
  try {
    schema_.emplace(metadata_[kSchemaKey]);
  } catch (const Error& error) {
    throw error.At("its Avro schema");
  }
}

std::optional<Block> ContainerReader::NextBlock() {
  Fill(1);
  if (unread_.empty()) return std::nullopt;
  Block block{.records = TakeLong()};
  const size_t size = TakeSize();
  const std::string_view stored = Take(size + sync_.size());
  if (!std::ranges::equal(stored.substr(size), sync_)) {
    Fail(ErrorKind::kInvalid, "a block does not end with the file's sync marker");
  }
  block.bytes = DecompressBlock(codec_, stored.substr(0, size), decompressed_);
  const int64_t most = schema_->root().takes_no_bytes ? ProcessLimits().block_bytes : std::ssize(block.bytes);
  if (block.records < 0 || block.records > most) {
    Fail(ErrorKind::kInvalid, "a block of {} bytes cannot hold {} records", block.bytes.size(), block.records);
  }
  return block;
}

void ContainerReader::RefuseLeftovers() { Fail(ErrorKind::kInvalid, "a block has bytes after its last record"); }

// The buffer grows only as bytes arrive, so a damaged size costs no more memory than the file has bytes.
void ContainerReader::Fill(size_t wanted) {
  if (!source_ || unread_.size() >= wanted) return;
  fetched_.erase(0, fetched_.size() - unread_.size());
  for (size_t got = 1; got != 0 && fetched_.size() < wanted;) {
    const size_t held = fetched_.size();
    fetched_.resize(held + kFetchBytes);
    got = source_(std::span(fetched_).subspan(held));
    fetched_.resize(held + got);
  }
  unread_ = fetched_;
}

int64_t ContainerReader::TakeLong() {
  Fill(kLongestVarint);
  Decoder in(unread_);
  const int64_t number = in.Long();
  unread_.remove_prefix(unread_.size() - in.remaining());
  return number;
}

size_t ContainerReader::TakeSize() {
  const int64_t size = TakeLong();
  if (size < 0) Fail(ErrorKind::kInvalid, "a size is negative");
  if (size > ProcessLimits().block_bytes) {
    Fail(ErrorKind::kInvalid, "a block claims to be {}. If the file is sound, raise the limit with --max-block-size",
         FormatByteSize(size));
  }
  return size;
}

std::string_view ContainerReader::Take(size_t size) {
  Fill(size);
  if (unread_.size() < size) Fail(ErrorKind::kInvalid, "the file is cut short");
  const std::string_view taken = unread_.substr(0, size);
  unread_.remove_prefix(size);
  return taken;
}

ContainerWriter::ContainerWriter(std::string_view schema_json, Codec codec, Metadata metadata, const SyncMarker& sync)
    : codec_(codec), sync_(sync) {
  metadata[kSchemaKey] = schema_json;
  metadata[kCodecKey] = CodecName(codec);
  file_.Fixed(kContainerMagic);
  file_.BeginItems(std::ssize(metadata));
  for (const auto& [key, value] : metadata) {
    file_.Bytes(key);
    file_.Bytes(value);
  }
  file_.EndItems();
  file_.Fixed(std::string_view(sync_));
}

void ContainerWriter::EndRecord() {
  ++block_records_;
  if (block_.bytes().size() >= kBlockBytes) EndBlock();
}

int64_t ContainerWriter::size() const {
  constexpr int64_t kUsualRatio = 4;
  const int64_t open_block = std::ssize(block_.bytes()) / (codec_ == Codec::kNull ? 1 : kUsualRatio);
  return taken_bytes_ + std::ssize(file_.bytes()) + open_block;
}

std::string ContainerWriter::TakeFinishedBlocks() {
  taken_bytes_ += std::ssize(file_.bytes());
  return std::exchange(file_.bytes(), {});
}

std::string ContainerWriter::Finish() {
  if (block_records_ != 0) EndBlock();
  return TakeFinishedBlocks();
}

void ContainerWriter::EndBlock() {
  file_.Long(std::exchange(block_records_, 0));
  file_.Bytes(CompressBlock(codec_, block_.bytes(), compressed_));
  file_.Fixed(std::string_view(sync_));
  block_.bytes().clear();
}

}  // namespace calve::avro
