#include "maintenance/orphans/claims.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "maintenance/orphans/candidates.h"
#include "storage/encryption/sealing.h"
#include "table/commit/expiry_records.h"
#include "table/locations.h"

namespace calve {
namespace {

std::optional<std::string> ReadIfThere(Storage& storage, const std::string& location) {
  try {
    return storage.ReadFile({.location = location});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    return std::nullopt;
  }
}

// What a crash, or a writer still at work, leaves of a JSON file.
bool IsTorn(std::string_view text) {
  if (text.starts_with("\x1f\x8b")) return false;
  try {
    const JsonDocument document(text);
    return false;
  } catch (const Error&) {
    return true;
  }
}

std::vector<std::string> PrivateFoldersIn(const Table& table) {
  std::vector<std::string> folders;
  for (FileInfo& entry : table.storage().List(JoinLocation(table.location(), "_calve"))) {
    if (entry.is_folder) folders.push_back(std::move(entry.location));
  }
  return folders;
}

Table ViewOf(const Table& table, const std::string& location, std::string_view bytes) {
  return Table::ReadOnly({.metadata_location = location,
                          .metadata = std::make_shared<const TableMetadata>(ParseTableMetadata(bytes, location)),
                          .storage = table.version().storage},
                         table.runtime());
}

}  // namespace

void FileClaims::AddPendingCheckpoints(const Table& table) {
  for (const std::string& folder : PrivateFoldersIn(table)) {
    for (const FileInfo& file : table.storage().List(JoinLocation(folder, kPendingFolder))) {
      try {
        if (file.location.ends_with(".json")) AddCheckpoint(table.storage(), file.location);
      } catch (const Error& error) {
        throw error.At(Format("cannot tell which files the pending checkpoint {} needs", file.location));
      }
    }
  }
}

// One that is gone has been committed or given up. Its description is written last, so a torn one was never pending.
void FileClaims::AddCheckpoint(Storage& storage, const std::string& location) {
  const std::optional<std::string> stored = ReadIfThere(storage, location);
  if (!stored || IsTornSeal(*stored)) return;
  const std::string text = UnsealBytes(storage, *stored, location);
  if (IsTorn(text)) return;
  const JsonDocument description(text);
  for (const std::string& named : LocationsIn(description.root())) Claim(named);
  const TableMetadata layout = ParseTableMetadata(description.root().Get("table").String(), location);
  const ManifestFile manifest{.location = location + ".avro", .spec_id = layout.default_spec_id};
  if (const std::optional<std::string> bytes = ReadIfThere(storage, manifest.location)) {
    ReadManifest(UnsealBytes(storage, *bytes, manifest.location), manifest, layout,
                 [&](const ManifestEntry& entry) { Claim(entry.file.location); });
  }
}

void FileClaims::AddTable(const Table& table) {
  Claim(table.version().metadata_location);
  for (const MetadataLogEntry& entry : table.metadata().metadata_log) Claim(entry.location);
  own_.Add(table, pace_);
  for (const std::string& folder : PrivateFoldersIn(table)) {
    for (const StoredExpiryRecord& stored : ListExpiryRecords(table.storage(), folder)) {
      if (!records_read_.insert(stored.location).second) continue;
      const ExpiryRecord record = LoadExpiryRecord(table.storage(), stored.location).value_or(ExpiryRecord());
      for (const std::string& file : record.files) Claim(file);
    }
  }
}

void FileClaims::AddSources(const Table& table, std::span<const FileInfo> listed) {
  for (const FileInfo& file : listed) {
    if (FileNameOf(ParentOf(file.location)) != "ledger" || !file.location.ends_with(".json")) continue;
    if (!own_.Reaches(file.location)) continue;
    try {
      const JsonDocument segment(table.storage().ReadFile({.location = file.location}));
      for (const std::string& source : LocationsIn(segment.root())) Claim(source);
    } catch (const Error& error) {
      throw error.At(Format("cannot tell from {} which files the table's streams have read", file.location));
    }
  }
}

// A failed commit leaves a version that follows one of ours. One that follows any other was committed somewhere else,
// and so may one that is ahead of ours have been.
bool FileClaims::IsNeighbour(const TableMetadata& table, const TableMetadata& other) const {
  if (other.uuid != table.uuid || other.last_updated_ms > table.last_updated_ms) return true;
  if (other.metadata_log.empty()) return false;
  const MetadataLogEntry& previous = other.metadata_log.back();
  const int64_t known_since_ms = table.metadata_log.empty() ? 0 : table.metadata_log.front().timestamp_ms;
  return previous.timestamp_ms > known_since_ms && !names_.contains(NameKey(previous.location));
}

bool FileClaims::AddNeighbours(const Table& table, std::span<const FileInfo> listed) {
  std::map<std::string, Table> newest;
  std::vector<std::string> theirs;
  for (const FileInfo& file : listed) {
    if (!IsMetadataJson(file.location) || names_.contains(NameKey(file.location))) continue;
    if (pace_) pace_();
    const std::optional<std::string> bytes = ReadIfThere(table.storage(), file.location);
    if (!bytes) return false;
    if (IsTorn(*bytes)) continue;
    const Table other = ViewOf(table, file.location, *bytes);
    const TableMetadata& metadata = other.metadata();
    if (!IsNeighbour(table.metadata(), metadata)) continue;
    theirs.push_back(file.location);
    theirs.append_range(metadata.metadata_log | std::views::transform(&MetadataLogEntry::location));
    neighbours_[metadata.uuid].Add(other, pace_, [](const Snapshot&) { return true; });  // Some have been expired.
    Table& known = newest.try_emplace(metadata.uuid, other).first->second;
    if (known.metadata().last_updated_ms < metadata.last_updated_ms) known = other;
  }
  for (const auto& [uuid, other] : newest) {
    if (uuid == table.metadata().uuid) continue;  // It may be a failed commit, half cleaned up.
    const Snapshot* head = other.metadata().Head();
    // So may a first version be, of a table that was never created.
    if (head != nullptr && other.metadata().metadata_log.empty() && !head->manifest_list.empty() &&
        !table.storage().Stat(head->manifest_list)) {
      continue;
    }
    neighbours_[uuid].Add(other, pace_, [&](const Snapshot& snapshot) { return &snapshot != head; });
  }
  for (const std::string& location : theirs) Claim(location);
  return true;
}

bool FileClaims::Has(std::string_view location) const {
  return names_.contains(NameKey(location)) || own_.Reaches(location) ||
         std::ranges::any_of(neighbours_, [&](const auto& entry) { return entry.second.Reaches(location); });
}

}  // namespace calve
