#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "table/commit/live_files.h"
#include "table/commit/summary.h"

namespace calve {

// The snapshot that a write to `branch` builds on: its head, or main's if there is no such branch yet. Null if there is
// none. A tag is a kUsage error.
const Snapshot* HeadToWrite(const TableMetadata& table, std::string_view branch);

// Makes one snapshot on one attempt, starting from the manifests of HeadToWrite(). Those that it inherits are merged in
// tiers, into manifests that have only existing entries.
class SnapshotBuilder {
 public:
  explicit SnapshotBuilder(Attempt& attempt, std::string branch = std::string(kMainBranch));

  // Lists the files in new manifests. Their data sequence number is the snapshot's unless one is given.
  void Add(std::span<const DataFile> files, std::optional<SequenceNumber> sequence_number = std::nullopt);

  // Takes live data or delete files out of the table, and with them the deletes that can no longer apply. One that is
  // not live is a kConflict error from Stage(), and so is a second deletion vector for a data file.
  void Remove(std::span<const DataFile> files);

  // The manifests that it starts from, newest first.
  const std::vector<ManifestFile>& inherited() const { return inherited_; }

  // Replaces inherited manifests of one spec and content by ones of the target size. `entries` must be all their live
  // entries, in any order, as existing ones. `old` may not point into inherited().
  void Repack(std::span<const ManifestFile> old, std::span<const ManifestEntry> entries);

  // Writes the manifest list and moves the branch. Streams' progress is carried over unless `summary` sets it.
  void Stage(Operation operation, Properties summary = {});

  // The same, but the branch stays where it is.
  void StageUnpublished(Operation operation, Properties summary);

 private:
  using EntryTest = std::function<bool(const ManifestEntry&)>;

  std::string NextLocation(std::string_view prefix);
  ManifestFile Store(ManifestWriter& writer);
  std::shared_ptr<const Snapshot> Build(Operation operation, Properties summary);
  void Number(Snapshot& snapshot, std::vector<ManifestFile>& manifests) const;

  // In snapshot_removal.cc.
  void ApplyRemovals();
  void RemoveWhere(const std::function<bool(const ManifestFile&)>& may_hold, const EntryTest& goes);
  ManifestFile Rewrite(const ManifestFile& manifest, const EntryTest& goes);
  SequenceNumber OldestDataSequenceNumber() const;

  // In snapshot_merging.cc.
  void MergeTiers();
  std::optional<ManifestFile> Merge(std::span<const ManifestFile* const> tier);
  void Substitute(const std::set<std::string>& old, std::vector<ManifestFile> manifests);

  Attempt& attempt_;
  SnapshotId id_;
  std::string branch_;
  std::vector<ManifestFile> created_;    // Oldest first.
  std::vector<ManifestFile> inherited_;  // Newest first.
  size_t replaced_ = 0;
  SummaryBuilder summary_;

  std::set<FileIdentity> added_;
  std::set<std::string, std::less<>> newly_masked_;  // The data files that get a deletion vector.
  std::map<FileIdentity, bool> removed_;             // Whether each has been found.
  std::set<std::string, std::less<>> removed_data_;
  PartitionSet partitions_;  // Of the removed files and the new vectors.
};

}  // namespace calve
