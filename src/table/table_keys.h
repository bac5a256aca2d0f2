#pragma once

#include <string>
#include <vector>

#include "spec/update.h"
#include "storage/storage.h"

// The keys in an encrypted table's metadata. The master key wraps key-encryption keys, and those encrypt the key of
// each snapshot's manifest list, from which all other keys are reached.
namespace calve {

// Fails, before any work is done, unless the key service opens the table's keys or can make its first. Does nothing
// for a table that is not encrypted.
void RequireTableKeys(Storage& storage, const TableMetadata& table);

// The key metadata of the snapshot's manifest list; empty if that is plain.
std::string ManifestListKey(Storage& storage, const TableMetadata& table, const Snapshot& snapshot);

// The keys to commit with a snapshot whose list has this key metadata. The snapshot names the last.
std::vector<EncryptedKey> KeysForManifestList(Storage& storage, const TableMetadata& table,
                                              std::string_view key_metadata, int64_t now_ms);

// Removes the keys that only these snapshots name.
std::vector<Update> RemoveKeysOf(const TableMetadata& table, const std::vector<SnapshotId>& snapshots);

}  // namespace calve
