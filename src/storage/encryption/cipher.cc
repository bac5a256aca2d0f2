#include "storage/encryption/cipher.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <memory>

#include "base/error.h"

namespace calve {
namespace {

const unsigned char* Octets(const char* bytes) { return reinterpret_cast<const unsigned char*>(bytes); }
unsigned char* Octets(char* bytes) { return reinterpret_cast<unsigned char*>(bytes); }

void CheckOpenSsl(int result) {
  if (result != 1) Fail(ErrorKind::kIo, "OpenSSL cannot run AES-GCM. Check its configuration");
}

const EVP_CIPHER* GcmCipherFor(std::string_view key) {
  if (!IsAesKeyLength(key.size())) Fail(ErrorKind::kInvalid, "a key has {} bytes, not 16, 24 or 32", key.size());
  if (key.size() == 16) return EVP_aes_128_gcm();
  return key.size() == 24 ? EVP_aes_192_gcm() : EVP_aes_256_gcm();
}

class GcmRun {
 public:
  GcmRun(std::string_view key, const char* nonce, std::string_view aad, bool encrypts) {
    CheckOpenSsl(context_ ? 1 : 0);
    CheckOpenSsl(EVP_CipherInit_ex(context_.get(), GcmCipherFor(key), nullptr, Octets(key.data()), Octets(nonce),
                                   encrypts ? 1 : 0));
    Feed(aad, nullptr);
  }

  void Feed(std::string_view in, char* out) {
    constexpr size_t kMostAtOnce = size_t{1} << 30;
    for (size_t at = 0; at < in.size(); at += kMostAtOnce) {
      int written = 0;
      CheckOpenSsl(EVP_CipherUpdate(context_.get(), out != nullptr ? Octets(out + at) : nullptr, &written,
                                    Octets(in.data() + at), static_cast<int>(std::min(kMostAtOnce, in.size() - at))));
    }
  }

  int Finish() {
    unsigned char none = 0;
    int written = 0;
    return EVP_CipherFinal_ex(context_.get(), &none, &written);
  }

  void Tag(int request, char* tag) { CheckOpenSsl(EVP_CIPHER_CTX_ctrl(context_.get(), request, kGcmTagBytes, tag)); }

 private:
  std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context_{EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free};
};

}  // namespace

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
  CheckOpenSsl(run.Finish());
  run.Tag(EVP_CTRL_GCM_GET_TAG, out.data() + kGcmNonceBytes + plain.size());
  return out;
}

std::optional<std::string> DecryptGcm(std::string_view key, std::string_view encrypted, std::string_view aad) {
  if (encrypted.size() < kGcmOverheadBytes) return std::nullopt;
  std::string plain(encrypted.size() - kGcmOverheadBytes, '\0');
  std::string tag(encrypted.substr(kGcmNonceBytes + plain.size()));
  GcmRun run(key, encrypted.data(), aad, /*encrypts=*/false);
  run.Feed(encrypted.substr(kGcmNonceBytes, plain.size()), plain.data());
  run.Tag(EVP_CTRL_GCM_SET_TAG, tag.data());
  if (run.Finish() != 1) return std::nullopt;
  return plain;
}

}  // namespace calve
