#include <utility>

#include "base/error.h"
#include "table/change/files/file_sets.h"
#include "table/change/ref_changes.h"
#include "table/change/refs/history.h"
#include "table/commit/carried_progress.h"

namespace calve {
namespace {

constexpr std::string_view kSourceSnapshotKey = "source-snapshot-id";
constexpr std::string_view kPublishedWapIdKey = "published-wap-id";

void RequireUnpublished(const TableMetadata& table, const Snapshot* head, const Snapshot& source) {
  const std::string id = std::to_string(source.id);
  const std::string origin = GetString(source.summary, kSourceSnapshotKey, id);
  const std::string wap_id = GetString(source.summary, kWapIdKey);
  const Snapshot* earlier = FindAncestor(table, head, [&](const Snapshot& at) {
    const auto has = [&](std::string_view key, const std::string& value) {
      return !value.empty() && GetString(at.summary, key) == value;
    };
    return at.id == source.id || std::to_string(at.id) == origin || has(kSourceSnapshotKey, id) ||
           has(kSourceSnapshotKey, origin) || has(kWapIdKey, wap_id) || has(kPublishedWapIdKey, wap_id);
  });
  if (earlier == nullptr) return;
  Fail(ErrorKind::kAlreadyExists, "the change of snapshot {} has been published already, as snapshot {}", source.id,
       earlier->id);
}

Change Repetition(const Attempt& attempt, const Snapshot& source, const std::string& branch) {
  const bool replaces =
      source.operation == Operation::kOverwrite && GetBoolean(source.summary, kReplacePartitionsKey, false);
  if (source.operation != Operation::kAppend && !replaces) {
    Fail(ErrorKind::kConflict,
         "cannot cherry-pick snapshot {}: the branch has moved on, and only an append or a replacement of partitions "
         "can be repeated",
         source.id);
  }
  if (source.summary.contains(kStreamKey)) {
    Fail(ErrorKind::kConflict,
         "cannot cherry-pick snapshot {}: a stream loaded its rows, and would load them again. Run the stream instead",
         source.id);
  }
  std::vector<DataFile> files;
  ForEachChangeIn(
      attempt, source, [](const ManifestFile& manifest) { return manifest.added_files != 0; },
      [&](ManifestEntry& entry) {
        if (entry.is_live()) files.push_back(std::move(entry.file));
      });
  RequireNotListed(attempt, branch, files);

  // Nothing else of the summary is copied: the streams' positions in it are those of another time.
  SnapshotTarget target{.branch = branch, .summary = {{std::string(kSourceSnapshotKey), std::to_string(source.id)}}};
  if (const auto wap_id = source.summary.find(kWapIdKey); wap_id != source.summary.end()) {
    target.summary.emplace(kPublishedWapIdKey, wap_id->second);
  }
  return replaces ? ReplacePartitions(std::move(files), ReadBasis{.snapshot = source.parent_id}, std::move(target))
                  : AppendFiles(std::move(files), std::move(target));
}

}  // namespace

Change CherryPick(SnapshotId snapshot_id, std::string branch) {
  return [snapshot_id, branch = std::move(branch)](Attempt& attempt) {
    const TableMetadata& table = attempt.metadata();
    const Snapshot& source = RequireSnapshot(table, snapshot_id);
    const Snapshot* head = HeadToWrite(table, branch);
    RequireUnpublished(table, head, source);
    if (head != nullptr ? source.parent_id == head->id : !source.parent_id) {
      StageMove(attempt, branch, snapshot_id);
    } else {
      Repetition(attempt, source, branch)(attempt);
    }
  };
}

Change PublishStaged(std::string wap_id, std::string branch) {
  return [wap_id = std::move(wap_id), branch = std::move(branch)](Attempt& attempt) {
    std::vector<SnapshotId> staged;
    for (const auto& snapshot : attempt.metadata().snapshots) {
      if (!wap_id.empty() && GetString(snapshot->summary, kWapIdKey) == wap_id) staged.push_back(snapshot->id);
    }
    if (staged.empty()) Fail(ErrorKind::kNotFound, "no snapshot has the wap.id {}", Quote(wap_id));
    if (staged.size() > 1) {
      Fail(ErrorKind::kUsage, "{} snapshots have the wap.id {}. Cherry-pick one", staged.size(), Quote(wap_id));
    }
    CherryPick(staged.front(), branch)(attempt);
  };
}

}  // namespace calve
