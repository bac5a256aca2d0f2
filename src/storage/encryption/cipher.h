#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_cipher_ctx_st;

namespace calve {

inline constexpr size_t kGcmNonceBytes = 12;
inline constexpr size_t kGcmTagBytes = 16;
inline constexpr size_t kGcmOverheadBytes = kGcmNonceBytes + kGcmTagBytes;

// From the system's cryptographic generator, which nothing can replace.
std::string SecureRandomBytes(size_t count);

constexpr bool IsAesKeyLength(size_t bytes) { return bytes == 16 || bytes == 24 || bytes == 32; }

// AES-GCM as Iceberg and Parquet both lay it out: a random nonce, the ciphertext, and a tag.
// `aad` is authenticated but not stored. Both fail with kInvalid for a key of another length.
std::string EncryptGcm(std::string_view key, std::string_view plain, std::string_view aad = {});

// Nothing if the key or `aad` is another, or the bytes have been altered.
std::optional<std::string> DecryptGcm(std::string_view key, std::string_view encrypted, std::string_view aad = {});

// One message under AES-GCM, piece by piece.
class GcmRun {
 public:
  // `nonce` has kGcmNonceBytes.
  GcmRun(std::string_view key, const char* nonce, std::string_view aad, bool encrypts);

  // `out` has room for as many bytes, and may be where `in` is.
  void Feed(std::string_view in, char* out);

  // One of these ends the message, by its direction. `tag` has kGcmTagBytes.
  void WriteTag(char* tag);
  [[nodiscard]] bool MatchesTag(const char* tag);

 private:
  std::shared_ptr<evp_cipher_ctx_st> context_;
};

// For temporary files: AES-CTR under a random key that goes with this object. It hides bytes, and does not notice a
// change to them. Thread-safe.
class SpillCipher {
 public:
  // Encrypts or decrypts the bytes at `offset`, as Feed() above. No place of a file may be written twice.
  void Apply(uint64_t file, uint64_t offset, std::string_view in, char* out) const;

 private:
  std::string key_ = SecureRandomBytes(16);
};

}  // namespace calve
