#include "storage/encryption/gcm_stream.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "storage/encryption/cipher.h"

namespace calve {
namespace {

// The magic and the size of a block. Iceberg Java takes no other size.
constexpr std::string_view kStreamHeader("AGS1\0\0\x10\0", 8);
constexpr int64_t kStreamHeaderBytes = kStreamHeader.size();
constexpr int64_t kPlainBlockBytes = int64_t{1} << 20;
constexpr int64_t kBlockOverheadBytes = kGcmOverheadBytes;
constexpr int64_t kCipherBlockBytes = kPlainBlockBytes + kBlockOverheadBytes;

std::string BlockAad(const FileKey& key, int64_t block) {
  std::string aad = key.aad_prefix;
  for (int shift = 0; shift < 32; shift += 8) aad += static_cast<char>(block >> shift);
  return aad;
}

// Even an empty stream has one.
int64_t BlocksFor(int64_t plain_length) {
  return std::max<int64_t>(1, (plain_length + kPlainBlockBytes - 1) / kPlainBlockBytes);
}

class GcmOutput final : public OutputFile {
 public:
  GcmOutput(std::unique_ptr<OutputFile> file, FileKey key) : file_(std::move(file)), key_(std::move(key)) {
    file_->Write(kStreamHeader);
  }

  const std::string& location() const override { return file_->location(); }
  int64_t position() const override { return (blocks_ * kPlainBlockBytes) + std::ssize(open_); }

  void Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (open_.size() == kPlainBlockBytes) EndBlock();
      const std::string_view part = bytes.substr(0, kPlainBlockBytes - open_.size());
      open_ += part;
      bytes.remove_prefix(part.size());
    }
  }

  void Close() override {
    EndBlock();
    file_->Close();
  }

 private:
  void EndBlock() {
    file_->Write(EncryptGcm(key_.key, open_, BlockAad(key_, blocks_++)));
    open_.clear();
  }

  std::unique_ptr<OutputFile> file_;
  FileKey key_;
  std::string open_;
  int64_t blocks_ = 0;
};

class GcmInput final : public InputFile {
 public:
  GcmInput(std::unique_ptr<InputFile> file, FileKey key) : file_(std::move(file)), key_(std::move(key)) {
    const int64_t body = file_->size() - kStreamHeaderBytes;
    size_ = body - ((body + kCipherBlockBytes - 1) / kCipherBlockBytes * kBlockOverheadBytes);
    if (size_ < 0 || EncryptedStreamLength(size_) != file_->size()) Refuse("no encrypted file has its length");
    Load(0);
  }

  const std::string& location() const override { return file_->location(); }
  int64_t size() const override { return size_; }

  FileInfo Stat() override {
    FileInfo info = file_->Stat();
    info.size = size_;
    return info;
  }

  size_t ReadSome(int64_t offset, std::span<char> out) override {
    const std::scoped_lock lock(mutex_);
    size_t done = 0;
    while (done < out.size() && offset < size_) {
      if (offset / kPlainBlockBytes != block_) Load(offset / kPlainBlockBytes);
      const size_t count = plain_.copy(out.data() + done, out.size() - done, offset % kPlainBlockBytes);
      done += count;
      offset += static_cast<int64_t>(count);
    }
    return done;
  }

 private:
  [[noreturn]] void Refuse(std::string_view why) const {
    Fail(ErrorKind::kInvalid, "cannot decrypt {}: {}", location(), why);
  }

  void Load(int64_t block) {
    const int64_t header = block == 0 ? kStreamHeaderBytes : 0;
    const int64_t start = kStreamHeaderBytes + (block * kCipherBlockBytes);
    const std::string bytes = file_->Read(start - header, header + std::min(kCipherBlockBytes, file_->size() - start));
    if (block == 0 && !bytes.starts_with(kStreamHeader)) Refuse("it is not an AES GCM stream of 1 MiB blocks");
    std::optional<std::string> plain =
        DecryptGcm(key_.key, std::string_view(bytes).substr(header), BlockAad(key_, block));
    if (!plain) Refuse(Format("the block at byte {} has been altered, or belongs to another file", start));
    plain_ = *std::move(plain);
    block_ = block;
  }

  std::unique_ptr<InputFile> file_;
  FileKey key_;
  int64_t size_ = 0;
  std::mutex mutex_;
  int64_t block_ = 0;  // The one in `plain_`.
  std::string plain_;
};

}  // namespace

int64_t EncryptedStreamLength(int64_t plain_length) {
  return kStreamHeaderBytes + plain_length + (BlocksFor(plain_length) * kBlockOverheadBytes);
}

std::unique_ptr<OutputFile> EncryptingOutput(std::unique_ptr<OutputFile> file, FileKey key) {
  return std::make_unique<GcmOutput>(std::move(file), std::move(key));
}

std::string EncryptWholeFile(std::string& bytes, size_t key_bytes) {
  FileKey key = NewFileKey(key_bytes);
  std::string out(kStreamHeader);
  for (int64_t block = 0; block < BlocksFor(std::ssize(bytes)); ++block) {
    const std::string_view plain = std::string_view(bytes).substr(block * kPlainBlockBytes, kPlainBlockBytes);
    out += EncryptGcm(key.key, plain, BlockAad(key, block));
  }
  bytes = std::move(out);
  key.file_length = std::ssize(bytes);
  return SerializeFileKey(key);
}

std::unique_ptr<InputFile> OpenDecrypted(Storage& storage, const FileRef& file) {
  std::optional<FileKey> key = ParseFileKey(file.key_metadata);
  if (!key) return storage.Open(file);
  // Only a length from a trusted place shows that no blocks were cut from the end.
  const std::optional<int64_t> length = key->file_length ? key->file_length : file.length;
  if (!length) Fail(ErrorKind::kInvalid, "cannot decrypt {}: the table does not record its length", file.location);
  return std::make_unique<GcmInput>(storage.Open({.location = file.location, .length = length}), *std::move(key));
}

}  // namespace calve
