#include "maintenance/expiry/reachability.h"

#include <ranges>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "table/commit/carried_progress.h"
#include "table/scan/whole_list.h"
#include "table/snapshot_files.h"

namespace calve {
namespace {

bool IsDamage(const Error& error) {
  return error.kind() == ErrorKind::kNotFound || error.kind() == ErrorKind::kInvalid;
}

void CollectLocations(const JsonView& json, std::vector<std::string>& locations) {
  if (json.is_array()) {
    for (const JsonView& item : json.Items()) CollectLocations(item, locations);
  }
  if (!json.is_object()) return;
  for (const auto& [key, value] : json.Members()) {
    if (key == "location" && value.is_string()) {
      locations.emplace_back(value.String());
    } else if (key == "location-hex" && value.is_string()) {
      locations.push_back(FromHex(value.String()).value_or(""));
    } else {
      CollectLocations(value, locations);
    }
  }
}

std::vector<std::string> NamedByProgress(std::string_view text) {
  if (text.empty()) return {};
  try {
    return LocationsIn(JsonDocument(text).root());
  } catch (const Error& error) {
    throw error.At("the table's stream progress is damaged");
  }
}

std::map<std::string, FileRole> FilesOutsideSnapshots(const TableMetadata& table) {
  std::map<std::string, FileRole> files;
  for (const auto& file : table.statistics) files.emplace(file.location, FileRole::kStatistics);
  for (const auto& file : table.partition_statistics) files.emplace(file.location, FileRole::kStatistics);
  for (const std::string& progress : BackedUpProgress(table)) {
    for (std::string& location : NamedByProgress(progress)) {
      files.emplace(std::move(location), FileRole::kNamedByProgress);
    }
  }
  return files;
}

void VisitLiveFiles(const Table& table, const ManifestFile& manifest, const std::function<void(DataFile&)>& visit) {
  int64_t live = 0;
  const auto visit_live = [&](ManifestEntry& entry) {
    if (!entry.is_live()) return;
    ++live;
    visit(entry.file);
  };
  LoadManifest(table.storage(), table.metadata(), manifest, visit_live, {.metric_fields = std::vector<FieldId>()});
  RequireListedFiles(manifest, live);
}

// Two attempts at one commit have the same id, and lists of their own.
std::string HoldingKey(const Snapshot& snapshot) { return Format("{} {}", snapshot.id, snapshot.manifest_list); }

FileRole RoleOf(const DataFile& file) {
  if (file.content == FileContent::kData) return FileRole::kData;
  return file.content == FileContent::kEqualityDeletes ? FileRole::kEqualityDeletes : FileRole::kPositionDeletes;
}

}  // namespace

uint64_t NameKey(std::string_view location) { return std::hash<std::string_view>()(FileNameOf(location)); }

std::vector<std::string> LocationsIn(const JsonView& json) {
  std::vector<std::string> locations;
  CollectLocations(json, locations);
  return locations;
}

void Reachability::Add(const Table& table, const Pace& pace, const std::function<bool(const Snapshot&)>& dispensable) {
  if (overcounts_) *this = {};
  for (const auto& snapshot : table.metadata().snapshots) {
    if (snapshots_.contains(HoldingKey(*snapshot))) continue;
    try {
      Hold(table, *snapshot, pace);
    } catch (const Error& error) {
      if (!IsDamage(error)) throw;
      if (dispensable && dispensable(*snapshot)) continue;
      throw error.At(Format("cannot tell which files snapshot {} of {} needs", snapshot->id, table.Label()));
    }
  }
  for (const auto& [location, role] : FilesOutsideSnapshots(table.metadata())) {
    if (table_files_.emplace(location, role).second) ++counts_[NameKey(location)];
  }
}

void Reachability::Follow(const Table& table, const Pace& pace,
                          const std::function<bool(const Snapshot&)>& dispensable) {
  Add(table, pace, dispensable);
  KeepOnly(table, pace);  // What others have expired is theirs to delete.
  if (overcounts_) Add(table, pace, dispensable);
}

// All is read before anything is counted, so that a failure leaves the counts true.
void Reachability::Hold(const Table& table, const Snapshot& snapshot, const Pace& pace) {
  if (pace) pace();
  std::vector<ManifestFile> manifests = LoadWholeManifestList(table, snapshot);
  std::vector<uint64_t> keys;
  std::unordered_set<std::string_view> read;
  for (const ManifestFile& manifest : manifests) {
    if (manifests_.contains(manifest.location) || !read.insert(manifest.location).second) continue;
    if (pace) pace();
    keys.push_back(NameKey(manifest.location));
    VisitLiveFiles(table, manifest, [&](const DataFile& file) { keys.push_back(NameKey(file.location)); });
  }
  HeldSnapshot held;
  if (!snapshot.manifest_list.empty()) held.files.push_back({FileRole::kManifestList, snapshot.manifest_list});
  for (std::string& location : NamedByProgress(GetString(snapshot.summary, kProgressKey))) {
    held.files.push_back({FileRole::kNamedByProgress, std::move(location)});
  }

  for (const uint64_t key : keys) ++counts_[key];
  for (const ReachedFile& file : held.files) ++counts_[NameKey(file.location)];
  held.manifests.reserve(manifests.size());
  for (ManifestFile& manifest : manifests) {
    HeldManifest& shared = manifests_[manifest.location];
    if (shared.lists++ == 0) shared.file = std::move(manifest);
    held.manifests.push_back(&shared);
  }
  snapshots_.emplace(HoldingKey(snapshot), std::move(held));
}

std::vector<ReachedFile> Reachability::KeepOnly(const Table& table, const Pace& pace) {
  std::unordered_set<std::string> kept;
  for (const auto& snapshot : table.metadata().snapshots) kept.insert(HoldingKey(*snapshot));
  const std::map<std::string, FileRole> kept_files = FilesOutsideSnapshots(table.metadata());

  std::vector<ReachedFile> released;
  std::vector<ManifestFile> unlisted;
  std::erase_if(snapshots_, [&](const auto& entry) {
    if (kept.contains(entry.first)) return false;
    for (const ReachedFile& file : entry.second.files) Release(file, released);
    for (HeldManifest* manifest : entry.second.manifests) {
      if (--manifest->lists > 0) continue;
      unlisted.push_back(std::move(manifest->file));
      manifests_.erase(unlisted.back().location);
    }
    return true;
  });
  std::erase_if(table_files_, [&](const auto& entry) {
    if (kept_files.contains(entry.first)) return false;
    Release({entry.second, entry.first}, released);
    return true;
  });
  try {
    for (const ManifestFile& manifest : unlisted) {
      if (pace) pace();
      Release(table, manifest, released);
    }
  } catch (...) {
    overcounts_ = true;
    throw;
  }
  return released;
}

void Reachability::Release(const Table& table, const ManifestFile& manifest, std::vector<ReachedFile>& released) {
  Release({FileRole::kManifest, manifest.location}, released);
  std::vector<ReachedFile> files;
  try {
    VisitLiveFiles(table, manifest, [&](DataFile& file) { files.push_back({RoleOf(file), std::move(file.location)}); });
  } catch (const Error& error) {
    if (!IsDamage(error)) throw;
    overcounts_ = true;  // As after another engine's expiry.
    return;
  }
  for (ReachedFile& file : files) Release(std::move(file), released);
}

void Reachability::Release(ReachedFile file, std::vector<ReachedFile>& released) {
  const auto count = counts_.find(NameKey(file.location));
  if (count == counts_.end()) {
    Fail(ErrorKind::kInvalid, "a manifest that names {} was changed after it was committed", file.location);
  }
  if (--count->second > 0) return;
  counts_.erase(count);
  released.push_back(std::move(file));
}

}  // namespace calve
