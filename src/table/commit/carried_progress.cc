#include "table/commit/carried_progress.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"

namespace calve {
namespace {

constexpr int kBackupVersion = 1;

// Orders snapshots: by sequence number, and by time in v1, which has none.
using Age = std::pair<SequenceNumber, int64_t>;

Age AgeOf(const Snapshot& snapshot) { return {snapshot.sequence_number, snapshot.timestamp_ms}; }

struct Backup {
  SnapshotId snapshot_id = 0;
  Age first;  // Of the first snapshot that had progress.
  Age last;
  std::string text;
};

std::string BackupKey(std::string_view branch) { return Format("{}.{}", kProgressKey, branch); }

std::optional<Backup> ReadBackup(const TableMetadata& table, std::string_view branch) {
  const auto property = table.properties.find(BackupKey(branch));
  if (property == table.properties.end()) return std::nullopt;
  try {
    const auto json = nlohmann::json::parse(property->second);
    if (json.at("version") != kBackupVersion) {
      Fail(ErrorKind::kInvalid, "the table property {} was written by a newer Calve; upgrade to go on",
           property->first);
    }
    return Backup{.snapshot_id = json.at("snapshot-id"),
                  .first = json.at("first"),
                  .last = json.at("last"),
                  .text = json.at("progress")};
  } catch (const nlohmann::json::exception& error) {
    Fail(ErrorKind::kInvalid, "the table property {} is damaged: {}", property->first, error.what());
  }
}

// The very next snapshot after the backup's descends from it only if that is its parent.
bool Bypasses(const Snapshot& snapshot, const Backup& backup) {
  return snapshot.sequence_number - 1 == backup.last.first && snapshot.parent_id &&
         *snapshot.parent_id != backup.snapshot_id;
}

update::SetProperties WriteBackup(std::string_view branch, const Backup& backup) {
  const nlohmann::ordered_json json = {{"version", kBackupVersion},
                                       {"snapshot-id", backup.snapshot_id},
                                       {"first", backup.first},
                                       {"last", backup.last},
                                       {"progress", backup.text}};
  return {.properties = {{BackupKey(branch), json.dump()}}};
}

bool HoldsProgress(const Snapshot* snapshot) { return snapshot != nullptr && snapshot->summary.contains(kProgressKey); }

// The newest of `head` and its ancestors that holds progress, or else the oldest that is left.
const Snapshot* SearchForProgress(const TableMetadata& table, const Snapshot* head) {
  // A parent nearly always stands before its child, so each search goes on from where the last one ended.
  auto at = table.snapshots.rbegin();
  for (size_t left = table.snapshots.size(); head != nullptr && left > 0 && !HoldsProgress(head); --left) {
    at = std::find_if(at, table.snapshots.rend(), [&](const auto& other) { return other->id == head->parent_id; });
    const Snapshot* parent = at != table.snapshots.rend() ? at->get() : table.ParentOf(*head);
    if (parent == nullptr) break;
    head = parent;
  }
  return head;
}

}  // namespace

CarriedProgress FindProgress(const TableMetadata& table, std::string_view branch) {
  const Snapshot* oldest = SearchForProgress(table, table.Head(branch));
  if (HoldsProgress(oldest)) return {.text = GetString(oldest->summary, kProgressKey)};
  std::optional<Backup> backup = ReadBackup(table, branch);
  if (!backup || (oldest != nullptr && AgeOf(*oldest) < backup->first)) return {};

  CarriedProgress progress{.text = std::move(backup->text)};
  // Some engines clear a parent id when they expire the parent, so a root proves a new start only if ours still exists.
  if (oldest == nullptr || (!oldest->parent_id && table.FindSnapshot(backup->snapshot_id) != nullptr)) {
    progress.doubt = "the table's history has been started afresh since its positions were recorded";
  } else if (AgeOf(*oldest) <= backup->last || Bypasses(*oldest, *backup)) {
    progress.doubt = "the table was rolled back, and the snapshots that held its earlier positions have been expired";
  }
  return progress;
}

std::vector<std::string> BackedUpProgress(const TableMetadata& table) {
  const std::string prefix = BackupKey("");
  std::vector<std::string> texts;
  for (const auto& [key, value] : table.properties) {
    if (key.starts_with(prefix)) texts.push_back(ReadBackup(table, key.substr(prefix.size()))->text);
  }
  return texts;
}

update::SetProperties ProgressBackup(const TableMetadata& table, std::string_view branch, const Snapshot& snapshot) {
  const std::optional<Backup> earlier = ReadBackup(table, branch);
  return WriteBackup(branch, {.snapshot_id = snapshot.id,
                              .first = earlier ? std::min(earlier->first, AgeOf(snapshot)) : AgeOf(snapshot),
                              .last = AgeOf(snapshot),
                              .text = GetString(snapshot.summary, kProgressKey)});
}

std::vector<Update> ProgressAfterMove(const TableMetadata& table, std::string_view branch, const Snapshot* head) {
  const Snapshot* found = SearchForProgress(table, head);
  if (HoldsProgress(found)) return {ProgressBackup(table, branch, *found)};
  std::optional<Backup> backup = ReadBackup(table, branch);
  if (!backup) return {};
  if (found == nullptr || AgeOf(*found) < backup->first) return {update::RemoveProperties{{BackupKey(branch)}}};
  if (found == SearchForProgress(table, table.Head(branch))) return {};

  // Nothing says which rows the branch now holds, and no later snapshot may make it seem so.
  backup->last = {std::numeric_limits<SequenceNumber>::max(), 0};
  return {WriteBackup(branch, *backup)};
}

}  // namespace calve
