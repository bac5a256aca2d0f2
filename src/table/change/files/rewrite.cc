#include <algorithm>
#include <utility>

#include "base/error.h"
#include "table/change/files/file_sets.h"

namespace calve {
namespace {

int64_t CountDataRecords(std::span<const DataFile> files) {
  int64_t records = 0;
  for (const DataFile& file : files) records += file.content == FileContent::kData ? file.record_count : 0;
  return records;
}

void CheckRewrite(const Attempt& attempt, std::span<const DataFile> removed, std::span<const DataFile> added,
                  const LaterCommits& later) {
  const TableMetadata& table = attempt.metadata();
  std::set<int32_t> specs;
  std::set<std::string_view> referenced;
  for (const auto files : {removed, added}) {
    for (const DataFile& file : files) {
      if (file.content == FileContent::kData) specs.insert(file.spec_id);
    }
  }
  for (const DataFile& file : added) referenced.insert(SoleDataFileOf(file));

  // The new files keep an old sequence number, so later equality deletes reach them, unless they change partition.
  const FileTest applies = MayApplyTest(removed, table);
  later.ForbidAnyAddedDeletes([&](const DataFile& deletes) {
    const bool follows_rows = deletes.content == FileContent::kEqualityDeletes &&
                              (specs.size() == 1 || table.SpecById(deletes.spec_id).is_unpartitioned());
    return !follows_rows && applies(deletes);
  });
  ForbidDeletesUnderVectors(later, added, table);
  later.ForbidRemovedData([&](const DataFile& file) { return referenced.contains(file.location); });

  // Another compaction counts on the equality deletes that it did not apply to stay.
  const std::vector<DataFile> equality_deletes = FilesWith(removed, FileContent::kEqualityDeletes);
  if (equality_deletes.empty()) return;
  later.ForbidCompactedData([&](const DataFile& data) {
    return std::ranges::any_of(equality_deletes, [&](const DataFile& file) { return MayApply(file, data, table); });
  });
}

// An equality delete's sequence number is part of its meaning.
SequenceNumber SharedSequenceNumber(const Attempt& attempt, std::string_view branch, std::span<const DataFile> files) {
  std::set<FileIdentity> wanted;
  for (const DataFile& file : files) wanted.insert(IdentityOf(file));
  std::set<SequenceNumber> numbers;
  const auto has_deletes = [](const ManifestFile& manifest) { return manifest.content == ManifestContent::kDeletes; };
  ForEachLiveFile(attempt, HeadToWrite(attempt.metadata(), branch), has_deletes, [&](const ManifestEntry& entry) {
    if (wanted.erase(IdentityOf(entry.file)) > 0) numbers.insert(entry.sequence_number.value_or(0));
  });
  if (!wanted.empty()) {
    Fail(ErrorKind::kConflict, "{} is no longer in the table", Quote(std::get<std::string>(*wanted.begin())));
  }
  if (numbers.size() != 1) {
    Fail(ErrorKind::kInvalid, "a rewrite can add equality deletes only in place of ones with one sequence number");
  }
  return *numbers.begin();
}

}  // namespace

Change RewriteFiles(std::vector<DataFile> removed, std::vector<DataFile> added, SnapshotId read_snapshot,
                    SnapshotTarget target) {
  return [removed = std::move(removed), added = std::move(added), read_snapshot,
          target = std::move(target)](Attempt& attempt) {
    if (removed.empty() || CountDataRecords(added) > CountDataRecords(removed)) {
      Fail(ErrorKind::kInvalid, "a rewrite must remove files, and cannot add more rows than it removes");
    }
    const Snapshot* read = attempt.metadata().FindSnapshot(read_snapshot);
    if (read == nullptr) Fail(ErrorKind::kConflict, "snapshot {}, which the rewrite read, is gone", read_snapshot);
    CheckRewrite(attempt, removed, added, LaterCommits(attempt, target.branch, read_snapshot));

    SnapshotBuilder snapshot(attempt, target.branch);
    snapshot.Remove(removed);
    snapshot.Add(FilesWith(added, FileContent::kData), read->sequence_number);
    snapshot.Add(FilesWith(added, FileContent::kPositionDeletes));
    if (const std::vector<DataFile> deletes = FilesWith(added, FileContent::kEqualityDeletes); !deletes.empty()) {
      snapshot.Add(deletes,
                   SharedSequenceNumber(attempt, target.branch, FilesWith(removed, FileContent::kEqualityDeletes)));
    }
    StageAt(target, snapshot, Operation::kReplace);
  };
}

}  // namespace calve
