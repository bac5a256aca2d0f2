#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// AES-GCM as Iceberg and Parquet both lay it out: a random nonce, the ciphertext, and a tag.
namespace calve {

inline constexpr size_t kGcmNonceBytes = 12;
inline constexpr size_t kGcmTagBytes = 16;
inline constexpr size_t kGcmOverheadBytes = kGcmNonceBytes + kGcmTagBytes;

// From the system's cryptographic generator, which nothing can replace.
std::string SecureRandomBytes(size_t count);

constexpr bool IsAesKeyLength(size_t bytes) { return bytes == 16 || bytes == 24 || bytes == 32; }

// `aad` is authenticated but not stored. Both fail with kInvalid for a key of another length.
std::string EncryptGcm(std::string_view key, std::string_view plain, std::string_view aad = {});

// Nothing if the key or `aad` is another, or the bytes have been altered.
std::optional<std::string> DecryptGcm(std::string_view key, std::string_view encrypted, std::string_view aad = {});

}  // namespace calve
