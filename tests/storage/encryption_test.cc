#include <gtest/gtest.h>

#include <array>
#include <string>

#include "base/base64.h"
#include "base/error.h"
#include "storage/encryption/cipher.h"
#include "storage/encryption/gcm_stream.h"
#include "storage/local_storage.h"

namespace calve {
namespace {

constexpr int64_t kBlock = 1 << 20;

class GcmStream : public testing::Test {
 protected:
  void TearDown() override { disk->Delete(std::array{location}); }

  std::shared_ptr<Storage> disk = LocalStorage();
  std::string location = JoinLocation(testing::TempDir(), ToHex(SecureRandomBytes(8)));
};

TEST_F(GcmStream, ReadsBackAtEveryEdgeOfABlock) {
  for (const int64_t size : {int64_t{0}, int64_t{1}, kBlock - 1, kBlock, kBlock + 1, 2 * kBlock}) {
    SCOPED_TRACE(size);
    const std::string plain = SecureRandomBytes(size);
    FileKey key = NewFileKey(24);
    disk->Delete(std::array{location});
    const auto output = EncryptingOutput(disk->Create(location), key);
    output->Write(plain.substr(0, size / 3));
    output->Write(plain.substr(size / 3));
    EXPECT_EQ(output->position(), size);
    output->Close();
    key.file_length = EncryptedStreamLength(size);
    const auto input = OpenDecrypted(*disk, {.location = location, .key_metadata = SerializeFileKey(key)});
    EXPECT_TRUE(input->Read(size / 4, size - (size / 4)) == plain.substr(size / 4));

    std::string whole = plain;
    const std::string key_metadata = EncryptWholeFile(whole, 16);
    disk->Replace(location, whole);
    EXPECT_TRUE(disk->ReadFile({.location = location, .key_metadata = key_metadata}) == plain);
  }
  EXPECT_EQ(EncryptedStreamLength(0), 36);
  EXPECT_EQ(EncryptedStreamLength(kBlock), kBlock + 36);
}

TEST_F(GcmStream, RefusesBlocksThatWereDroppedOrSwapped) {
  std::string bytes(2 * kBlock, 'x');
  const FileRef file{.location = location, .key_metadata = EncryptWholeFile(bytes, 32)};
  const std::string header = bytes.substr(0, 8);
  const std::string first = bytes.substr(8, kBlock + kGcmOverheadBytes);
  const std::string second = bytes.substr(8 + first.size());
  disk->Replace(location, header + first);
  EXPECT_THROW(disk->ReadFile(file), Error);
  disk->Replace(location, header + second + first);
  EXPECT_THROW(disk->ReadFile(file), Error);
}

TEST(SpillCipher, AnyPartDecryptsAloneAndNoStreamIsUsedTwice) {
  const SpillCipher cipher;
  const auto apply = [](const SpillCipher& with, uint64_t file, uint64_t offset, std::string bytes) {
    with.Apply(file, offset, bytes, bytes.data());
    return bytes;
  };
  const std::string zeros(5000, '\0');
  const std::string hidden = apply(cipher, 1, 0, zeros);
  for (const size_t offset : {0, 1, 15, 16, 17, 4095, 4096, 4999}) {
    EXPECT_TRUE(apply(cipher, 1, offset, hidden.substr(offset)) == zeros.substr(offset)) << offset;
  }
  for (const std::string& other : {zeros, apply(cipher, 2, 0, zeros), apply(SpillCipher(), 1, 0, zeros)}) {
    EXPECT_FALSE(hidden.contains(other.substr(0, 16)));
  }
}

TEST(FileKeys, OnlyAWholeRecordIsAKey) {
  FileKey key = NewFileKey(16);
  key.file_length = int64_t{1} << 40;
  const std::string bytes = SerializeFileKey(key);
  EXPECT_EQ(ParseFileKey(bytes).value_or(FileKey()).file_length, key.file_length);
  constexpr size_t kWithoutLength = 36;
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_EQ(ParseFileKey(bytes.substr(0, size)).has_value(), size == kWithoutLength) << size;
  }
}

TEST(Base64, FollowsTheRfc) {
  for (const auto& [bytes, text] : {std::pair{"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo\xFF\xFE", "Zm9v//4="}}) {
    EXPECT_EQ(EncodeBase64(bytes), text);
    EXPECT_EQ(DecodeBase64(text), bytes);
  }
  for (const char* text : {"Z", "Zg=", "Z===", "Zm 9v"}) EXPECT_EQ(DecodeBase64(text), std::nullopt) << text;
}

}  // namespace
}  // namespace calve
