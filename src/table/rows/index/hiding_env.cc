#include "table/rows/index/hiding_env.h"

#include <rocksdb/env_encryption.h>

#include <atomic>
#include <cstring>
#include <string>

#include "base/error.h"
#include "storage/encryption/cipher.h"

namespace calve {
namespace {

class HiddenFile final : public rocksdb::BlockAccessCipherStream {
 public:
  HiddenFile(const SpillCipher& cipher, uint64_t number) : cipher_(&cipher), number_(number) {}

  rocksdb::Status Encrypt(uint64_t offset, char* bytes, size_t count) override {
    try {
      cipher_->Apply(number_, offset, {bytes, count}, bytes);
      return rocksdb::Status::OK();
    } catch (const Error& error) {
      return rocksdb::Status::IOError(error.what());  // No exception may pass through RocksDB.
    }
  }

  rocksdb::Status Decrypt(uint64_t offset, char* bytes, size_t count) override { return Encrypt(offset, bytes, count); }
  size_t BlockSize() override { return 1; }

 protected:
  void AllocateScratch(std::string& /*scratch*/) override {}
  rocksdb::Status EncryptBlock(uint64_t at, char* byte, char* /*scratch*/) override { return Encrypt(at, byte, 1); }
  rocksdb::Status DecryptBlock(uint64_t at, char* byte, char* /*scratch*/) override { return Encrypt(at, byte, 1); }

 private:
  const SpillCipher* cipher_;
  uint64_t number_;
};

// Each file begins with a number of its own.
class HiddenFiles final : public rocksdb::EncryptionProvider {
 public:
  const char* Name() const override { return "calve"; }
  size_t GetPrefixLength() const override { return sizeof(uint64_t); }

  rocksdb::Status CreateNewPrefix(const std::string& /*name*/, char* prefix, size_t /*length*/) const override {
    const uint64_t number = ++files_;
    std::memcpy(prefix, &number, sizeof number);
    return rocksdb::Status::OK();
  }

  rocksdb::Status CreateCipherStream(const std::string& name, const rocksdb::EnvOptions& /*options*/,
                                     rocksdb::Slice& prefix,
                                     std::unique_ptr<rocksdb::BlockAccessCipherStream>* stream) override {
    uint64_t number = 0;
    if (prefix.size() != sizeof number) return rocksdb::Status::Corruption(name, "it is cut short");
    std::memcpy(&number, prefix.data(), sizeof number);
    *stream = std::make_unique<HiddenFile>(cipher_, number);
    return rocksdb::Status::OK();
  }

  rocksdb::Status AddCipher(const std::string& /*name*/, const char* /*key*/, size_t /*length*/,
                            bool /*for_write*/) override {
    return rocksdb::Status::NotSupported();
  }

 private:
  SpillCipher cipher_;
  mutable std::atomic<uint64_t> files_ = 0;
};

}  // namespace

std::unique_ptr<rocksdb::Env> NewHidingEnv() {
  return std::unique_ptr<rocksdb::Env>(
      rocksdb::NewEncryptedEnv(rocksdb::Env::Default(), std::make_shared<HiddenFiles>()));
}

}  // namespace calve
