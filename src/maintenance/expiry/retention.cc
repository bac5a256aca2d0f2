#include "maintenance/expiry/retention.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "maintenance/expiry/history_tags.h"
#include "table/commit/carried_progress.h"
#include "table/commit/upkeep_property.h"
#include "table/consumers.h"
#include "table/table_keys.h"

namespace calve {
namespace {

constexpr int64_t kDayMs = 86'400'000;
constexpr int64_t kIcebergSnapshotAgeMs = 5 * kDayMs;
constexpr int64_t kUpkeepSnapshots = 1'000;
constexpr int64_t kEndOfTime = std::numeric_limits<int64_t>::max();

class RetentionPlanner {
 public:
  RetentionPlanner(const TableMetadata& table, const ExpiryOptions& options, int64_t now_ms)
      : table_(table), now_ms_(now_ms), by_id_(table.snapshots.size()) {
    for (const auto& snapshot : table.snapshots) by_id_.emplace(snapshot->id, snapshot.get());
    std::optional<int64_t> cutoff_ms = options.older_than_ms;
    if (!cutoff_ms) {
      if (const auto age = FindAtLeast(table, "history.expire.max-snapshot-age-ms", 0)) cutoff_ms = now_ms - *age;
    }
    goes_by_count_ = !cutoff_ms && IsUpkeepEnabled(table);
    cutoff_ms_ = cutoff_ms.value_or(goes_by_count_ ? kEndOfTime : now_ms - kIcebergSnapshotAgeMs);
    if (options.retain_last.value_or(1) < 1) Fail(ErrorKind::kUsage, "at least one snapshot must be retained");
    fewest_ = options.retain_last.value_or(
        FindAtLeast(table, "history.expire.min-snapshots-to-keep", 1).value_or(goes_by_count_ ? kUpkeepSnapshots : 1));
  }

  RetentionPlan Plan(const std::vector<SnapshotId>& named, const std::set<SnapshotId>* among) && {
    PlanRefs();
    for (const auto& [name, ref] : refs_) {
      if (!ref.is_tag) KeepWindow(ref, name == kMainBranch);
    }
    KeepUnreferenced();
    FindStaleConsumers();
    for (const SnapshotId id : named) Unkeep(id, among == nullptr);
    for (const SnapshotRef& ref : refs_ | std::views::values) kept_.insert(ref.snapshot_id);
    for (const auto& snapshot : table_.snapshots) {
      if (!kept_.contains(snapshot->id) && (among == nullptr || among->contains(snapshot->id))) {
        plan_.expired.insert(snapshot->id);
      }
    }
    if (!plan_.expired.empty()) ProtectProgress();
    plan_.retired_ms = RetiredAt();
    return std::move(plan_);
  }

 private:
  const Snapshot* Find(std::optional<SnapshotId> id) const {
    const auto found = id ? by_id_.find(*id) : by_id_.end();
    return found == by_id_.end() ? nullptr : found->second;
  }

  void PlanRefs() {
    HistoryTags tags = PlanHistoryTags(table_, now_ms_);
    const int64_t usual_age = FindAtLeast(table_, "history.expire.max-ref-age-ms", 0).value_or(kEndOfTime);
    for (const auto& [name, ref] : table_.refs) {
      bool goes = false;
      if (const auto ours = tags.is_outdated.find(name); ours != tags.is_outdated.end()) {
        goes = ours->second;
        referenced_.insert(ref.snapshot_id);
      } else if (name != kMainBranch && !name.starts_with(kConsumerTagPrefix)) {
        const Snapshot* target = Find(ref.snapshot_id);
        goes = target != nullptr && target->timestamp_ms < now_ms_ - ref.max_ref_age_ms.value_or(usual_age);
      }
      if (goes) {
        plan_.removed_refs.push_back(name);
      } else {
        refs_.emplace(name, ref);
      }
    }
    refs_.insert(tags.missing.begin(), tags.missing.end());
    plan_.added_tags = std::move(tags.missing);
  }

  void KeepWindow(const SnapshotRef& branch, bool is_main) {
    const int64_t cutoff_ms = branch.max_snapshot_age_ms ? now_ms_ - *branch.max_snapshot_age_ms : cutoff_ms_;
    int64_t left = branch.min_snapshots_to_keep ? *branch.min_snapshots_to_keep : fewest_;
    bool inside = true;
    for (const Snapshot* at = Find(branch.snapshot_id); at != nullptr; at = Find(at->parent_id), --left) {
      inside = inside && (left > 0 || at->timestamp_ms >= cutoff_ms);
      referenced_.insert(at->id);
      if (!inside) continue;
      kept_.insert(at->id);
      if (is_main) window_start_ms_ = std::min(window_start_ms_, at->timestamp_ms);
    }
  }

  // Such a snapshot is staged for publishing, or was rolled back, or has lost the tag that kept it behind a gap.
  void KeepUnreferenced() {
    for (const auto& snapshot : table_.snapshots) {
      if (referenced_.contains(snapshot->id)) continue;
      int64_t cutoff_ms = cutoff_ms_;
      if (goes_by_count_) {
        const bool may_be_staged =
            !snapshot->summary.contains(kStreamKey) && snapshot->operation != Operation::kReplace;
        cutoff_ms = std::min(window_start_ms_, may_be_staged ? now_ms_ - kIcebergSnapshotAgeMs : kEndOfTime);
      }
      if (snapshot->timestamp_ms >= cutoff_ms) kept_.insert(snapshot->id);
    }
  }

  void FindStaleConsumers() {
    for (const auto& [name, ref] : refs_) {
      const Snapshot* position = Find(ref.snapshot_id);
      if (!name.starts_with(kConsumerTagPrefix) || position == nullptr || position == table_.Head()) continue;
      const auto next = std::ranges::find(table_.snapshots, position->id, &Snapshot::parent_id);
      if (kept_.contains(position->id) && next != table_.snapshots.end() && (*next)->timestamp_ms > now_ms_ - kDayMs) {
        continue;
      }
      plan_.stale_consumers.push_back({.name = std::string(ConsumerOfTag(name)),
                                       .snapshot_id = position->id,
                                       .timestamp_ms = position->timestamp_ms});
    }
  }

  void Unkeep(SnapshotId id, bool must_exist) {
    if (must_exist && Find(id) == nullptr) Fail(ErrorKind::kNotFound, "the table has no snapshot {}", id);
    for (const auto& [name, ref] : refs_) {
      if (ref.snapshot_id == id) Fail(ErrorKind::kUsage, "cannot expire snapshot {}: {} names it", id, Quote(name));
    }
    kept_.erase(id);
  }

  // Streams must find the same positions afterwards, and be neither more nor less sure of them.
  bool ChangesProgress() const {
    const TableMetadata after = ApplyUpdates(table_, plan_.Updates(table_), now_ms_);
    return std::ranges::any_of(refs_, [&](const auto& entry) {
      if (entry.second.is_tag) return false;
      const CarriedProgress now = FindProgress(table_, entry.first);
      const CarriedProgress then = FindProgress(after, entry.first);
      return now.text != then.text || now.doubt.has_value() != then.doubt.has_value();
    });
  }

  void ProtectProgress() {
    if (!ChangesProgress()) return;
    for (const SnapshotRef& ref : refs_ | std::views::values) {
      if (ref.is_tag) continue;
      for (const Snapshot* at = Find(ref.snapshot_id); at != nullptr; at = Find(at->parent_id)) {
        plan_.expired.erase(at->id);
        if (at->summary.contains(kProgressKey)) break;
      }
    }
    if (!ChangesProgress()) return;
    plan_.expired.clear();
    plan_.skipped = "its streams' positions are in doubt. `calve stream list` says why";
  }

  // Only the log tells when a snapshot stopped being main's. Any other may have been read by name until now.
  int64_t RetiredAt() const {
    std::unordered_map<SnapshotId, int64_t> left_main_ms;
    const std::vector<SnapshotLogEntry>& log = table_.snapshot_log;
    for (size_t i = 0; i < log.size(); ++i) {
      if (!plan_.expired.contains(log[i].snapshot_id)) continue;
      left_main_ms[log[i].snapshot_id] = i + 1 < log.size() ? log[i + 1].timestamp_ms : now_ms_;
    }
    const auto loses_its_ref = [&](const std::string& name) { return plan_.expired.contains(table_.Head(name)->id); };
    if (left_main_ms.size() < plan_.expired.size() || std::ranges::any_of(plan_.removed_refs, loses_its_ref)) {
      return now_ms_;
    }
    int64_t latest_ms = 0;
    for (const int64_t time_ms : left_main_ms | std::views::values) latest_ms = std::max(latest_ms, time_ms);
    for (const auto& child : table_.snapshots) {  // On another branch, it may have been the head for longer.
      if (child->parent_id && plan_.expired.contains(*child->parent_id)) {
        latest_ms = std::max(latest_ms, child->timestamp_ms);
      }
    }
    return std::min(latest_ms, now_ms_);
  }

  const TableMetadata& table_;
  int64_t now_ms_;
  std::unordered_map<SnapshotId, const Snapshot*> by_id_;
  bool goes_by_count_ = false;  // No age is set, and the table has upkeep.
  int64_t cutoff_ms_ = 0;
  int64_t fewest_ = 1;

  std::map<std::string, SnapshotRef, std::less<>> refs_;  // As they will be.
  std::unordered_set<SnapshotId> referenced_;
  std::unordered_set<SnapshotId> kept_;
  int64_t window_start_ms_ = kEndOfTime;  // The time of the oldest snapshot that main keeps.
  RetentionPlan plan_;
};

}  // namespace

std::vector<Update> RetentionPlan::Updates(const TableMetadata& table) const {
  std::vector<Update> updates;
  updates.reserve(added_tags.size());
  for (const auto& [name, ref] : added_tags) updates.emplace_back(update::SetSnapshotRef{.name = name, .ref = ref});
  for (const std::string& name : removed_refs) {
    updates.append_range(ProgressAfterMove(table, name, nullptr));
    updates.emplace_back(update::RemoveSnapshotRef{name});
  }
  if (!expired.empty()) updates.emplace_back(update::RemoveSnapshots{{expired.begin(), expired.end()}});
  updates.append_range(RemoveKeysOf(table, {expired.begin(), expired.end()}));
  return updates;
}

RetentionPlan PlanRetention(const TableMetadata& table, const ExpiryOptions& options, int64_t now_ms,
                            const std::set<SnapshotId>* among) {
  if (std::string why = WhyNoGarbageCollection(table); !why.empty()) return {.skipped = std::move(why)};
  return RetentionPlanner(table, options, now_ms).Plan(options.snapshot_ids, among);
}

std::string WhyNoGarbageCollection(const TableMetadata& table) {
  return GetBoolean(table.properties, "gc.enabled", true) ? ""
                                                          : "gc.enabled is false, so other tables may use its files";
}

std::optional<int64_t> FindAtLeast(const TableMetadata& table, std::string_view key, int64_t least) {
  if (!table.properties.contains(key)) return std::nullopt;
  const int64_t value = GetInteger(table.properties, key, least);
  if (value < least) Fail(ErrorKind::kInvalid, "the property {} must be at least {}, not {}", key, least, value);
  return value;
}

}  // namespace calve
