#include "storage/encryption/sealing.h"

#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "base/error.h"
#include "storage/encryption/cipher.h"
#include "storage/encryption/key_service.h"

namespace calve {
namespace {

constexpr std::string_view kSealMagic = "calve-sealed-1\n";

// The master key's id, the wrapped key, and the encrypted bytes. Each follows its length, as 8 bytes.
using SealParts = std::array<std::string_view, 3>;

std::optional<SealParts> SplitSeal(std::string_view bytes) {
  bytes.remove_prefix(kSealMagic.size());
  SealParts parts;
  for (std::string_view& part : parts) {
    uint64_t size = 0;
    if (bytes.size() < sizeof size) return std::nullopt;
    std::memcpy(&size, bytes.data(), sizeof size);
    bytes.remove_prefix(sizeof size);
    if (size > bytes.size()) return std::nullopt;
    part = bytes.substr(0, size);
    bytes.remove_prefix(size);
  }
  return parts;
}

}  // namespace

std::string SealBytes(Storage& storage, const std::string& master_id, std::string bytes) {
  if (master_id.empty()) return bytes;
  const KeyService::WrappedKey key = RequireKeyService(storage, master_id)->SealingKey(master_id);
  bytes = EncryptGcm(key.key, bytes, kSealMagic);
  std::string sealed(kSealMagic);
  for (const std::string_view part : SealParts{master_id, key.wrapped, bytes}) {
    const uint64_t size = part.size();
    sealed.append(reinterpret_cast<const char*>(&size), sizeof size).append(part);
  }
  return sealed;
}

std::string UnsealBytes(Storage& storage, std::string bytes, std::string_view place) {
  if (!bytes.starts_with(kSealMagic)) return bytes;
  const std::optional<SealParts> parts = SplitSeal(bytes);
  if (!parts) Fail(ErrorKind::kInvalid, "cannot decrypt {}: it is cut short", place);
  const std::string master_id((*parts)[0]);
  std::optional<std::string> plain;
  try {
    const std::string key = RequireKeyService(storage, master_id)->Unwrap(master_id, std::string((*parts)[1]));
    plain = DecryptGcm(key, (*parts)[2], kSealMagic);
  } catch (const Error& error) {
    throw error.At(Format("cannot decrypt {}", place));
  }
  if (!plain) Fail(ErrorKind::kInvalid, "cannot decrypt {}: it has been altered", place);
  return *std::move(plain);
}

bool IsTornSeal(std::string_view bytes) { return bytes.starts_with(kSealMagic) && !SplitSeal(bytes); }

}  // namespace calve
