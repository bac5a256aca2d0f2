#include "table/table_keys.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/base64.h"
#include "base/error.h"
#include "spec/encryption.h"
#include "storage/encryption/cipher.h"
#include "storage/encryption/key_service.h"

namespace calve {
namespace {

// When a key-encryption key was made. The text is authenticated with all that the key encrypts.
constexpr std::string_view kKeyTimestamp = "KEY_TIMESTAMP";
constexpr int64_t kKeyLifeMs = int64_t{730} * 24 * 3'600'000;

std::string NewKeyId() { return EncodeBase64(SecureRandomBytes(16)); }

const EncryptedKey& KeyById(const TableMetadata& table, const std::string& id) {
  const auto found = std::ranges::find(table.encryption_keys, id, &EncryptedKey::key_id);
  if (found == table.encryption_keys.end()) Fail(ErrorKind::kInvalid, "the table lacks the key {}", Quote(id));
  return *found;
}

std::string StoredBytesOf(const EncryptedKey& key) {
  std::optional<std::string> bytes = DecodeBase64(key.encrypted_key_metadata);
  if (!bytes) Fail(ErrorKind::kInvalid, "the table's key {} is not base64", Quote(key.key_id));
  return *std::move(bytes);
}

std::string UnwrapTableKey(Storage& storage, const EncryptedKey& key) {
  return RequireKeyService(storage, key.encrypted_by_id)->Unwrap(key.encrypted_by_id, StoredBytesOf(key));
}

// Null if there is none.
const EncryptedKey* NewestWrappedKey(const TableMetadata& table) {
  const auto keys = std::views::reverse(table.encryption_keys);
  const auto found = std::ranges::find(keys, MasterKeyOf(table.properties), &EncryptedKey::encrypted_by_id);
  return found != keys.end() ? &*found : nullptr;
}

}  // namespace

void RequireTableKeys(Storage& storage, const TableMetadata& table) {
  const std::string master_id = MasterKeyOf(table.properties);
  if (master_id.empty()) return;
  if (const EncryptedKey* key = NewestWrappedKey(table)) {
    UnwrapTableKey(storage, *key);
  } else {
    RequireKeyService(storage, master_id)->SealingKey(master_id);
  }
}

std::string ManifestListKey(Storage& storage, const TableMetadata& table, const Snapshot& snapshot) {
  if (snapshot.key_id.empty()) return "";
  try {
    const EncryptedKey& key = KeyById(table, snapshot.key_id);
    const EncryptedKey& outer = KeyById(table, key.encrypted_by_id);
    std::optional<std::string> plain =
        DecryptGcm(UnwrapTableKey(storage, outer), StoredBytesOf(key), GetString(outer.properties, kKeyTimestamp));
    if (!plain) Fail(ErrorKind::kInvalid, "the table's key {} has been altered", Quote(key.key_id));
    return *std::move(plain);
  } catch (const Error& error) {
    throw error.At(Format("cannot decrypt {}", snapshot.manifest_list));
  }
}

std::vector<EncryptedKey> KeysForManifestList(Storage& storage, const TableMetadata& table,
                                              std::string_view key_metadata, int64_t now_ms) {
  std::vector<EncryptedKey> keys;
  const EncryptedKey* outer = NewestWrappedKey(table);
  if (outer == nullptr || GetInteger(outer->properties, kKeyTimestamp, INT64_MIN) <= now_ms - kKeyLifeMs) {
    const std::string master_id = MasterKeyOf(table.properties);
    const auto fresh = RequireKeyService(storage, master_id)->NewKey(master_id, DataKeyBytesOf(table.properties));
    keys.push_back({.key_id = NewKeyId(),
                    .encrypted_key_metadata = EncodeBase64(fresh.wrapped),
                    .encrypted_by_id = master_id,
                    .properties = {{std::string(kKeyTimestamp), std::to_string(now_ms)}}});
    outer = &keys.back();
  }
  const std::string encrypted =
      EncryptGcm(UnwrapTableKey(storage, *outer), key_metadata, GetString(outer->properties, kKeyTimestamp));
  keys.push_back(
      {.key_id = NewKeyId(), .encrypted_key_metadata = EncodeBase64(encrypted), .encrypted_by_id = outer->key_id});
  return keys;
}

// Key-encryption keys stay: there is one for every two years, and a commit under way may be using it.
std::vector<Update> RemoveKeysOf(const TableMetadata& table, const std::vector<SnapshotId>& snapshots) {
  if (table.encryption_keys.empty()) return {};
  const std::set<SnapshotId> going(snapshots.begin(), snapshots.end());
  std::set<std::string> unused;
  for (const auto& snapshot : table.snapshots) {
    if (going.contains(snapshot->id) && !snapshot->key_id.empty()) unused.insert(snapshot->key_id);
  }
  for (const auto& snapshot : table.snapshots) {
    if (!going.contains(snapshot->id)) unused.erase(snapshot->key_id);
  }
  std::vector<Update> updates;
  updates.reserve(unused.size());
  for (const std::string& id : unused) updates.emplace_back(update::RemoveEncryptionKey{id});
  return updates;
}

}  // namespace calve
