#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spec/table_metadata.h"
#include "storage/storage.h"

// What an expiry takes out of a table, kept in the private folder until the files' grace has passed. A record is
// written before its commit, so it is there whenever the snapshots are not. The commit may fail and a file may come
// back, so a record is no proof that its files are unreachable.
namespace calve {

inline constexpr std::string_view kExpiryRecordFolder = "expired";

struct ExpiryRecord {
  std::vector<Snapshot> snapshots;  // With only their id, parent and sequence number.
  std::vector<std::string> files;
};

struct StoredExpiryRecord {
  std::string location;
  int64_t retired_ms = 0;  // None of its files was current after this.
};

// Oldest first.
std::vector<StoredExpiryRecord> ListExpiryRecords(Storage& storage, const std::string& private_folder);

// Nothing if it has been deleted.
std::optional<ExpiryRecord> LoadExpiryRecord(Storage& storage, const std::string& location);

// The record appears whole or not at all. Returns its location.
std::string StoreExpiryRecord(Storage& storage, const std::string& private_folder, const std::string& uuid,
                              int64_t retired_ms, const ExpiryRecord& record);

}  // namespace calve
