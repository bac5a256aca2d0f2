#include "storage/encryption/cipher.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>

#include "base/error.h"

namespace calve {
namespace {

const unsigned char* Octets(const char* bytes) { return reinterpret_cast<const unsigned char*>(bytes); }
unsigned char* Octets(char* bytes) { return reinterpret_cast<unsigned char*>(bytes); }

void CheckOpenSsl(int result) {
  if (result != 1) Fail(ErrorKind::kIo, "OpenSSL cannot run AES. Check its configuration");
}

const EVP_CIPHER* GcmCipherFor(std::string_view key) {
  if (!IsAesKeyLength(key.size())) Fail(ErrorKind::kInvalid, "a key has {} bytes, not 16, 24 or 32", key.size());
  if (key.size() == 16) return EVP_aes_128_gcm();
  return key.size() == 24 ? EVP_aes_192_gcm() : EVP_aes_256_gcm();
}

std::shared_ptr<EVP_CIPHER_CTX> StartCipher(const EVP_CIPHER* cipher, std::string_view key, const char* nonce,
                                            bool encrypts) {
  std::shared_ptr<EVP_CIPHER_CTX> context(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  CheckOpenSsl(context ? 1 : 0);
  CheckOpenSsl(EVP_CipherInit_ex(context.get(), cipher, nullptr, Octets(key.data()), Octets(nonce), encrypts ? 1 : 0));
  return context;
}

void FeedCipher(EVP_CIPHER_CTX& context, std::string_view in, char* out) {
  constexpr size_t kMostAtOnce = size_t{1} << 30;
  for (size_t at = 0; at < in.size(); at += kMostAtOnce) {
    int written = 0;
    CheckOpenSsl(EVP_CipherUpdate(&context, out != nullptr ? Octets(out + at) : nullptr, &written,
                                  Octets(in.data() + at), static_cast<int>(std::min(kMostAtOnce, in.size() - at))));
  }
}

int FinishCipher(EVP_CIPHER_CTX& context) {
  unsigned char none = 0;
  int written = 0;
  return EVP_CipherFinal_ex(&context, &none, &written);
}

}  // namespace

GcmRun::GcmRun(std::string_view key, const char* nonce, std::string_view aad, bool encrypts)
    : context_(StartCipher(GcmCipherFor(key), key, nonce, encrypts)) {
  Feed(aad, nullptr);
}

void GcmRun::Feed(std::string_view in, char* out) { FeedCipher(*context_, in, out); }

void GcmRun::WriteTag(char* tag) {
  CheckOpenSsl(FinishCipher(*context_));
  CheckOpenSsl(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_GET_TAG, kGcmTagBytes, tag));
}

bool GcmRun::MatchesTag(const char* tag) {
  std::string expected(tag, kGcmTagBytes);
  CheckOpenSsl(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_SET_TAG, kGcmTagBytes, expected.data()));
  return FinishCipher(*context_) == 1;
}

void SpillCipher::Apply(uint64_t file, uint64_t offset, std::string_view in, char* out) const {
  constexpr size_t kBlockBytes = 16;
  auto block = std::bit_cast<std::array<char, kBlockBytes>>(std::array{file, std::byteswap(offset / kBlockBytes)});
  const auto context = StartCipher(EVP_aes_128_ctr(), key_, block.data(), /*encrypts=*/true);
  FeedCipher(*context, {block.data(), offset % kBlockBytes}, block.data());  // Skips to the offset.
  FeedCipher(*context, in, out);
}

std::string SecureRandomBytes(size_t count) {
  std::string bytes(count, '\0');
  if (RAND_bytes(Octets(bytes.data()), static_cast<int>(count)) != 1) {
    Fail(ErrorKind::kIo, "the system gives no random numbers for keys");
  }
  return bytes;
}

std::string EncryptGcm(std::string_view key, std::string_view plain, std::string_view aad) {
  std::string out = SecureRandomBytes(kGcmNonceBytes);
  out.resize(plain.size() + kGcmOverheadBytes);
  GcmRun run(key, out.data(), aad, /*encrypts=*/true);
  run.Feed(plain, out.data() + kGcmNonceBytes);
  run.WriteTag(out.data() + kGcmNonceBytes + plain.size());
  return out;
}

std::optional<std::string> DecryptGcm(std::string_view key, std::string_view encrypted, std::string_view aad) {
  if (encrypted.size() < kGcmOverheadBytes) return std::nullopt;
  std::string plain(encrypted.size() - kGcmOverheadBytes, '\0');
  GcmRun run(key, encrypted.data(), aad, /*encrypts=*/false);
  run.Feed(encrypted.substr(kGcmNonceBytes, plain.size()), plain.data());
  if (!run.MatchesTag(&encrypted[kGcmNonceBytes + plain.size()])) return std::nullopt;
  return plain;
}

}  // namespace calve
