#include "storage/encryption/file_key.h"

#include "storage/encryption/cipher.h"

// A version byte, then an Avro record of bytes, optional bytes and an optional long.
namespace calve {
namespace {

constexpr char kFileKeyVersion = 1;
constexpr size_t kAadPrefixBytes = 16;

void PutCount(uint64_t count, std::string& out) {
  for (count <<= 1; count >= 0x80; count >>= 7) out += static_cast<char>(count | 0x80);
  out += static_cast<char>(count);
}

bool TakeCount(std::string_view& in, uint64_t& count) {
  count = 0;
  for (int shift = 0; shift < 63 && !in.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(in.front());
    in.remove_prefix(1);
    count |= uint64_t{byte & 0x7FU} << shift;
    if (byte >= 0x80) continue;
    const bool is_negative = count % 2 == 1;
    count /= 2;
    return !is_negative;
  }
  return false;
}

bool TakeCounted(std::string_view& in, std::string& bytes) {
  uint64_t size = 0;
  if (!TakeCount(in, size) || size > in.size()) return false;
  bytes = in.substr(0, size);
  in.remove_prefix(size);
  return true;
}

}  // namespace

FileKey NewFileKey(size_t key_bytes) {
  return {.key = SecureRandomBytes(key_bytes), .aad_prefix = SecureRandomBytes(kAadPrefixBytes)};
}

std::string SerializeFileKey(const FileKey& key) {
  std::string out(1, kFileKeyVersion);
  PutCount(key.key.size(), out);
  out += key.key;
  PutCount(1, out);
  PutCount(key.aad_prefix.size(), out);
  out += key.aad_prefix;
  PutCount(key.file_length ? 1 : 0, out);
  if (key.file_length) PutCount(*key.file_length, out);
  return out;
}

std::optional<FileKey> ParseFileKey(std::string_view key_metadata) {
  if (!key_metadata.starts_with(kFileKeyVersion)) return std::nullopt;
  std::string_view in = key_metadata.substr(1);
  FileKey key;
  uint64_t number = 0;
  if (!TakeCounted(in, key.key) || !IsAesKeyLength(key.key.size())) return std::nullopt;
  if (!TakeCount(in, number) || number > 1 || (number == 1 && !TakeCounted(in, key.aad_prefix))) return std::nullopt;
  if (in.empty()) return key;  // The first writers left the length out.
  if (!TakeCount(in, number) || number > 1) return std::nullopt;
  if (number == 0) return key;
  if (!TakeCount(in, number)) return std::nullopt;
  key.file_length = static_cast<int64_t>(number);
  return key;
}

}  // namespace calve
