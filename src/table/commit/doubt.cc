#include "table/commit/doubt.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "table/commit/expiry_records.h"
#include "table/locations.h"

namespace calve {
namespace {

bool ShowsEffectOf(const TableMetadata& table, const std::vector<Update>& updates) {
  try {
    TableMetadata again = ApplyUpdates(table, updates, table.last_updated_ms);
    again.last_updated_ms = table.last_updated_ms;
    return SerializeTableMetadata(again) == SerializeTableMetadata(table);
  } catch (const Error&) {
    return false;
  }
}

// The table with the outlines of the snapshots that Calve has expired lately, in this process or another.
TableMetadata WithExpiredSnapshots(const Table& table, int64_t since_ms) {
  TableMetadata whole = table.metadata();
  std::unordered_set<SnapshotId> ids;
  for (const auto& snapshot : whole.snapshots) ids.insert(snapshot->id);
  for (const StoredExpiryRecord& stored : ListExpiryRecords(table.storage(), PrivateFolder(whole))) {
    if (stored.retired_ms < since_ms) continue;
    ExpiryRecord record = LoadExpiryRecord(table.storage(), stored.location).value_or(ExpiryRecord());
    for (Snapshot& snapshot : record.snapshots) {
      if (ids.insert(snapshot.id).second) whole.snapshots.push_back(std::make_shared<Snapshot>(std::move(snapshot)));
    }
  }
  return whole;
}

}  // namespace

Doubt::Doubt(Attempt attempt) : attempt_(std::move(attempt)) {
  for (const Update& update : attempt_.request().updates) {
    if (const auto* add = std::get_if<update::AddSnapshot>(&update); add != nullptr && !snapshot_) {
      snapshot_ = add->snapshot;
    }
    if (const auto* set = std::get_if<update::SetSnapshotRef>(&update);
        set != nullptr && snapshot_ && set->ref.snapshot_id == snapshot_->id) {
      branch_ = set->name;
    }
  }
}

Doubt::Verdict Doubt::Judge(const Table& table) const {
  if (!table.exists()) return Verdict::kNotYet;
  if (!snapshot_) return JudgeByEffect(table.metadata());
  if (table.metadata().FindSnapshot(snapshot_->id) != nullptr) return Verdict::kLanded;
  if (table.version().metadata_location == attempt_.table().version().metadata_location) return Verdict::kNotYet;
  if (const std::optional<Verdict> verdict = JudgeBySnapshot(table.metadata())) return *verdict;

  constexpr int64_t kClockSkewMs = 3'600'000;
  const TableMetadata whole = WithExpiredSnapshots(table, snapshot_->timestamp_ms - kClockSkewMs);
  if (whole.FindSnapshot(snapshot_->id) != nullptr) return Verdict::kLanded;
  if (const std::optional<Verdict> verdict = JudgeBySnapshot(whole)) return *verdict;
  Fail(ErrorKind::kOutcomeUnknown, "the catalog gave no answer, and the history that would tell has been changed");
}

// The snapshot is absent, which proves something only if it cannot have been expired.
std::optional<Doubt::Verdict> Doubt::JudgeBySnapshot(const TableMetadata& table) const {
  if (const SequenceNumber ours = snapshot_->sequence_number; ours > 0 && table.uuid == attempt_.metadata().uuid) {
    if (table.last_sequence_number < ours) return Verdict::kNotYet;
    if (std::ranges::contains(table.snapshots, ours, &Snapshot::sequence_number)) return Verdict::kNever;
  }
  const Snapshot* at = table.Head(branch_);
  if (at == nullptr && !snapshot_->parent_id && !branch_.empty()) return Verdict::kNotYet;
  for (size_t left = table.snapshots.size(); at != nullptr && left > 0; --left, at = table.ParentOf(*at)) {
    if (at->id == snapshot_->parent_id) return Verdict::kNotYet;
    if (at->parent_id == snapshot_->parent_id && (at->parent_id || at->sequence_number == snapshot_->sequence_number)) {
      return Verdict::kNotYet;
    }
  }
  return std::nullopt;
}

Doubt::Verdict Doubt::JudgeByEffect(const TableMetadata& table) const {
  if (!attempt_.table().exists()) return table.uuid == attempt_.metadata().uuid ? Verdict::kLanded : Verdict::kNever;
  const CommitRequest& request = attempt_.request();
  if (ShowsEffectOf(table, request.updates)) return Verdict::kLanded;

  // A request that breaks its own requirements lands at most once, however often it is sent. Any other, such as one
  // that sets a property, could land again later and undo another writer's change.
  const bool lands_once = FindUnmet(request.requirements, &attempt_.metadata()).has_value();
  if (lands_once && !FindUnmet(request.requirements, &table)) return Verdict::kNotYet;
  Fail(ErrorKind::kOutcomeUnknown, "the catalog gave no answer");
}

}  // namespace calve
