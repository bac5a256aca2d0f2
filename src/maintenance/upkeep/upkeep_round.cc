#include "maintenance/upkeep/upkeep_round.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <utility>

#include "base/error.h"
#include "maintenance/compaction/delete_folding.h"
#include "maintenance/orphans/orphans.h"
#include "maintenance/upkeep/statistics_refresh.h"

namespace calve {
namespace {

// Well within the snapshots that a table keeps, so that there are always statistics to build on.
constexpr int64_t kCommitsBetweenStatistics = 256;
constexpr Milliseconds kTimeBetweenStatistics = std::chrono::hours(1);
constexpr Milliseconds kTimeBetweenFullScans = std::chrono::hours(6);
constexpr Milliseconds kTimeBetweenOrphanSearches = std::chrono::hours(24);

// When each of the steps whose cost grows with the table last began.
constexpr std::string_view kLastFullScanProperty = "calve.upkeep.last-full-statistics-ms";
constexpr std::string_view kLastOrphanSearchProperty = "calve.upkeep.last-orphan-search-ms";

bool HasPassed(const Table& table, int64_t since_ms, Milliseconds time) {
  return since_ms <= table.runtime().clock->WallMillis() - time.count();
}

// A table that is being tried out, or was loaded once, is spared the steps that recur.
bool IsLongLived(const Table& table) {
  const TableMetadata& metadata = table.metadata();
  return std::max<int64_t>(metadata.last_sequence_number, std::ssize(metadata.snapshots)) >=
             kCommitsBetweenStatistics ||
         std::ranges::any_of(metadata.snapshots, [&](const auto& snapshot) {
           return HasPassed(table, snapshot->timestamp_ms, kTimeBetweenStatistics);
         });
}

bool IsTimeFor(const Table& table, std::string_view property, Milliseconds period) {
  const std::optional<int64_t> last = ParseInteger(GetString(table.metadata().properties, property));
  return last ? HasPassed(table, *last, period) : IsLongLived(table);
}

// A step that fails is noted too, so that it is not tried again and again. One that is stopped stays due.
void RunAndNoteTime(Table& table, std::string_view property, const WorkLimits& limits,
                    const std::function<void()>& step) {
  const Properties began = {{std::string(property), std::to_string(table.runtime().clock->WallMillis())}};
  const auto note = [&](Attempt& attempt) { attempt.Stage({update::SetProperties{began}}); };
  try {
    step();
  } catch (const Error&) {
    limits.commit(table, note);
    throw;
  }
  limits.commit(table, note);
}

}  // namespace

bool CompactDueFiles(Table& table, const RoundBudget& budget, const WorkLimits& limits, RewriteCounts& counts) {
  CompactionPlan plan = PlanCompaction(table, {.tiered = true});
  std::vector<FileGroup> due = std::exchange(plan.groups, {});
  int64_t left = budget.rewritten_bytes;
  for (FileGroup& group : due) {
    if (budget.may_overrun ? left <= 0 : left < group.bytes) continue;
    left -= group.bytes;
    plan.groups.push_back(std::move(group));
  }
  RunCompaction(table, plan, limits, counts);
  return plan.groups.size() < due.size();
}

void FoldDueDeletes(Table& table, int64_t most_scanned_bytes, const WorkLimits& limits) {
  // A keyed stream merges its own position deletes in tiers, and stays below this.
  const FoldingPlan plan =
      PlanDeleteFolding(table, {.most_scanned_bytes = most_scanned_bytes, .most_position_files = 32});
  if (!plan.empty()) limits.commit(table, FoldDeletes(table, plan, limits));
}

void RefreshDueStatistics(Table& table, int64_t most_scanned_bytes, const WorkLimits& limits) {
  const std::optional<LastStatistics> last = FindLastStatistics(table.metadata());
  const bool may_scan_all = IsTimeFor(table, kLastFullScanProperty, kTimeBetweenFullScans);
  const bool is_due = last ? last->commits_since >= kCommitsBetweenStatistics ||
                                 HasPassed(table, last->snapshot->timestamp_ms, kTimeBetweenStatistics)
                           : may_scan_all;
  if (!is_due) return;
  const std::optional<StatisticsPlan> plan = PlanStatistics(table, most_scanned_bytes, may_scan_all);
  if (!plan) return;
  const auto refresh = [&] { limits.commit(table, RefreshStatistics(*plan, limits)); };
  plan->base ? refresh() : RunAndNoteTime(table, kLastFullScanProperty, limits, refresh);
}

void RemoveDueOrphans(Table& table, const WorkLimits& limits) {
  if (!IsTimeFor(table, kLastOrphanSearchProperty, kTimeBetweenOrphanSearches)) return;
  RunAndNoteTime(table, kLastOrphanSearchProperty, limits, [&] { RemoveOrphans(table, {.pace = limits.pace}); });
}

}  // namespace calve
