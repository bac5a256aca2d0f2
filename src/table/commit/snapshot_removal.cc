// How SnapshotBuilder takes files out of the manifests that it inherits.
#include <algorithm>
#include <limits>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/error.h"
#include "table/commit/snapshot_builder.h"

namespace calve {
namespace {

bool IsOlderThanAllData(const ManifestEntry& deletes, SequenceNumber oldest_data) {
  if (!deletes.sequence_number) return false;
  return deletes.file.content == FileContent::kEqualityDeletes ? *deletes.sequence_number <= oldest_data
                                                               : *deletes.sequence_number < oldest_data;
}

// A list's lowest number can be too high: some releases of PyIceberg take 0 for none, and record their own snapshot's.
// So before a delete is dropped for its age, the entries are asked. Thread-safe.
class OldestExistingData {
 public:
  OldestExistingData(const Attempt& attempt, std::span<const ManifestFile> manifests) : attempt_(attempt) {
    for (const ManifestFile& manifest : manifests) {
      const bool claims_own_number = manifest.min_sequence_number == manifest.sequence_number;
      if (manifest.content == ManifestContent::kData && manifest.existing_files != 0 && claims_own_number &&
          manifest.sequence_number != kUnassignedSequenceNumber) {
        candidates_.push_back(&manifest);
      }
    }
  }

  SequenceNumber Get() {
    const std::scoped_lock lock(mutex_);
    if (oldest_) return *oldest_;
    SequenceNumber oldest = std::numeric_limits<SequenceNumber>::max();
    const auto lower = [&](const ManifestEntry& entry) {
      if (entry.status == EntryStatus::kExisting) oldest = std::min(oldest, entry.sequence_number.value_or(0));
    };
    for (const ManifestFile* manifest : candidates_) attempt_.ReadManifest(*manifest, lower, WithoutColumnMetrics());
    oldest_ = oldest;
    return oldest;
  }

 private:
  const Attempt& attempt_;
  std::vector<const ManifestFile*> candidates_;
  std::mutex mutex_;
  std::optional<SequenceNumber> oldest_;
};

}  // namespace

void SnapshotBuilder::Remove(std::span<const DataFile> files) {
  for (const DataFile& file : files) {
    removed_.try_emplace(IdentityOf(file), false);
    partitions_.Add(file);
    if (file.content == FileContent::kData) removed_data_.insert(file.location);
  }
}

void SnapshotBuilder::ApplyRemovals() {
  if (removed_.empty() && newly_masked_.empty()) return;
  const TableMetadata& table = attempt_.metadata();
  const auto is_named = [&](const ManifestEntry& entry) { return removed_.contains(IdentityOf(entry.file)); };
  const auto is_near = [&](const ManifestFile& manifest) { return partitions_.MayHaveFilesIn(manifest, table); };
  if (!removed_data_.empty()) {
    RemoveWhere([&](const ManifestFile& file) { return file.content == ManifestContent::kData && is_near(file); },
                is_named);
  }

  // Only the removal of data can leave deletes that are older than all of it.
  const SequenceNumber oldest = removed_data_.empty() ? -1 : OldestDataSequenceNumber();
  OldestExistingData existing(attempt_, inherited_);
  const auto may_hold = [&](const ManifestFile& manifest) {
    return manifest.content == ManifestContent::kDeletes &&
           (manifest.min_sequence_number <= oldest || is_near(manifest));
  };
  RemoveWhere(may_hold, [&](const ManifestEntry& entry) {
    if (is_named(entry)) return true;
    if (entry.file.is_deletion_vector() && newly_masked_.contains(entry.file.referenced_data_file)) {
      Fail(ErrorKind::kConflict, "{} has a deletion vector already, which a new one must replace",
           Quote(entry.file.referenced_data_file));
    }
    return removed_data_.contains(SoleDataFileOf(entry.file)) ||
           (IsOlderThanAllData(entry, oldest) && IsOlderThanAllData(entry, existing.Get()));
  });

  for (const auto& [file, found] : removed_) {
    if (!found) Fail(ErrorKind::kConflict, "{} is no longer in the table", Quote(std::get<std::string>(file)));
    if (added_.contains(file)) {
      Fail(ErrorKind::kInvalid, "one snapshot cannot both remove and add {}", Quote(std::get<std::string>(file)));
    }
  }
}

// Most manifests hold nothing that goes, so all are first searched, in parallel and without their metrics.
void SnapshotBuilder::RemoveWhere(const std::function<bool(const ManifestFile&)>& may_hold, const EntryTest& goes) {
  std::vector<ManifestFile*> candidates;
  for (ManifestFile& manifest : inherited_) {
    if (may_hold(manifest)) candidates.push_back(&manifest);
  }
  attempt_.runtime().executor->ParallelFor(candidates.size(), [&](size_t index) {
    bool holds = false;
    const auto search = [&](const ManifestEntry& entry) { holds = holds || (entry.is_live() && goes(entry)); };
    attempt_.ReadManifest(*candidates[index], search, WithoutColumnMetrics());
    if (!holds) candidates[index] = nullptr;
  });
  for (ManifestFile* manifest : candidates) {
    if (manifest != nullptr) *manifest = Rewrite(*manifest, goes);
  }
}

ManifestFile SnapshotBuilder::Rewrite(const ManifestFile& manifest, const EntryTest& goes) {
  ManifestWriter writer(attempt_.metadata(), manifest.spec_id, manifest.content, id_);
  attempt_.ReadManifest(manifest, [&](ManifestEntry& entry) {
    if (!entry.is_live()) return;
    entry.status = goes(entry) ? EntryStatus::kDeleted : EntryStatus::kExisting;
    writer.Add(entry);
    if (entry.is_live()) return;
    summary_.Removed(entry.file);
    if (const auto named = removed_.find(IdentityOf(entry.file)); named != removed_.end()) named->second = true;
  });
  if (manifest.added_snapshot_id != id_) ++replaced_;
  return Store(writer);
}

// Files that take the new snapshot's number are newer than every inherited delete.
SequenceNumber SnapshotBuilder::OldestDataSequenceNumber() const {
  SequenceNumber oldest = std::numeric_limits<SequenceNumber>::max();
  for (const auto* manifests : {&created_, &inherited_}) {
    for (const ManifestFile& manifest : *manifests) {
      if (manifest.content == ManifestContent::kData && manifest.min_sequence_number != kUnassignedSequenceNumber) {
        oldest = std::min(oldest, manifest.min_sequence_number);
      }
    }
  }
  return oldest;
}

}  // namespace calve
