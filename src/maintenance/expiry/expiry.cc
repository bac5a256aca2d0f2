#include "maintenance/expiry/expiry.h"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "maintenance/expiry/folders.h"
#include "maintenance/expiry/reachability.h"
#include "maintenance/expiry/retention.h"
#include "maintenance/expiry/waiting_files.h"
#include "table/commit/commit.h"
#include "table/commit/expiry_records.h"
#include "table/locations.h"

namespace calve {
namespace {

constexpr Milliseconds kUsualFileGrace = std::chrono::hours(6);
constexpr Milliseconds kBatchedSweepInterval = std::chrono::minutes(1);

Milliseconds FileGrace(const TableMetadata& table, const ExpiryOptions& options) {
  if (options.file_grace && options.file_grace->count() < 0) Fail(ErrorKind::kUsage, "a grace cannot be negative");
  return options.file_grace.value_or(
      Milliseconds(FindAtLeast(table, "calve.history.file-grace-ms", 0).value_or(kUsualFileGrace.count())));
}

bool IsWorthACommit(const RetentionPlan& plan, const TableMetadata& table, bool batched) {
  if (!plan.added_tags.empty() || !plan.removed_refs.empty()) return true;
  const size_t kept = table.snapshots.size() - plan.expired.size();
  return !plan.expired.empty() && (!batched || plan.expired.size() >= kept / 10);
}

int64_t& CountFor(FileRole role, FileCounts& counts) {
  // clang-format off
  switch (role) {
    case FileRole::kData: return counts.data_files;
    case FileRole::kPositionDeletes: return counts.position_delete_files;
    case FileRole::kEqualityDeletes: return counts.equality_delete_files;
    case FileRole::kManifest: return counts.manifests;
    case FileRole::kManifestList: return counts.manifest_lists;
    case FileRole::kStatistics: return counts.statistics_files;
    case FileRole::kNamedByProgress: break;
  }
  // clang-format on
  return counts.private_files;
}

// Files that were registered from elsewhere, and the sources of streams, stay their owner's.
ExpiryRecord RecordOf(const Table& table, const RetentionPlan& plan, Reachability& reachable,
                      const Reachability::Pace& pace, FileCounts& counts) {
  const TableMetadata& before = table.metadata();
  reachable.Follow(table, pace, [&](const Snapshot& snapshot) { return plan.expired.contains(snapshot.id); });
  TableVersion after = table.version();
  after.metadata = std::make_shared<TableMetadata>(ApplyUpdates(before, plan.Updates(before), before.last_updated_ms));

  ExpiryRecord record;
  FolderSet own(table.storage(), WriteFolders(before));
  FolderSet own_private(table.storage(), {PrivateFolder(before)});
  for (ReachedFile& file : reachable.KeepOnly(Table::ReadOnly(std::move(after), table.runtime()), pace)) {
    FolderSet& folders = file.role == FileRole::kNamedByProgress ? own_private : own;
    if (!folders.Contains(file.location) || !IsUtf8(file.location)) continue;
    ++CountFor(file.role, counts);
    record.files.push_back(std::move(file.location));
  }
  std::ranges::sort(record.files);
  for (const auto& snapshot : before.snapshots) {
    if (!plan.expired.contains(snapshot->id)) continue;
    record.snapshots.push_back(
        {.id = snapshot->id, .parent_id = snapshot->parent_id, .sequence_number = snapshot->sequence_number});
  }
  return record;
}

// These snapshots may be the last to hold files that were current in those of an earlier record.
int64_t RetiredSinceEarlierRecords(const Table& table, int64_t retired_ms, int64_t now_ms) {
  const std::vector<StoredExpiryRecord> earlier = ListExpiryRecords(table.storage(), PrivateFolder(table.metadata()));
  return earlier.empty() ? retired_ms : std::max(retired_ms, std::min(earlier.back().retired_ms, now_ms));
}

// Each attempt plans again, and expires no snapshot that the record lacks. Returns the plan that was committed.
RetentionPlan CommitRetention(Table& table, const ExpiryOptions& options, const std::set<SnapshotId>& recorded) {
  RetentionPlan plan;
  Commit(table, [&](Attempt& attempt) {
    const TableMetadata& base = attempt.table().metadata();
    plan = PlanRetention(base, options, attempt.runtime().clock->WallMillis(), &recorded);
    std::vector<Update> updates = plan.Updates(base);
    if (updates.empty()) return;
    attempt.Pin(std::string(kMainBranch));
    for (const auto& [name, ref] : base.refs) {
      if (!ref.is_tag) attempt.Pin(name);
    }
    attempt.Stage(std::move(updates));
  });
  return plan;
}

}  // namespace

struct Expirer::State {
  std::string table_uuid;
  Reachability reachable;
  WaitingFiles waiting;
  std::optional<Milliseconds> last_sweep;
};

Expirer::Expirer() : state_(std::make_unique<State>()) {}
Expirer::Expirer(Expirer&&) noexcept = default;
Expirer& Expirer::operator=(Expirer&&) noexcept = default;
Expirer::~Expirer() = default;

ExpiryResult Expirer::Run(Table& table, const ExpiryOptions& options) {
  table.Refresh();
  if (!table.exists()) return {};
  if (std::string why = WhyFilesMustStay(table); !why.empty()) return {.skipped = std::move(why)};
  // An early v1 table gets its UUID, and so its private folder, from any commit.
  if (table.metadata().uuid.empty() && !options.dry_run) Commit(table, [](Attempt& attempt) { attempt.Stage({}); });
  if (state_->table_uuid != table.metadata().uuid) *state_ = {.table_uuid = table.metadata().uuid};

  Clock& clock = *table.runtime().clock;
  const int64_t now_ms = clock.WallMillis();
  const Milliseconds grace = FileGrace(table.metadata(), options);
  RetentionPlan plan = PlanRetention(table.metadata(), options, now_ms);
  ExpiryResult result{.skipped = plan.skipped, .stale_consumers = plan.stale_consumers};
  if (IsWorthACommit(plan, table.metadata(), options.batched)) {
    std::vector<std::string> stored;
    if (!plan.expired.empty()) {
      const ExpiryRecord record = RecordOf(table, plan, state_->reachable, options.pace, result.released);
      const int64_t retired_ms = RetiredSinceEarlierRecords(table, plan.retired_ms, now_ms);
      if (options.dry_run) {
        (retired_ms <= now_ms - grace.count() ? result.deleted_files : result.waiting_files) = result.released.total();
      } else {
        stored.push_back(StoreExpiryRecord(table.storage(), PrivateFolder(table.metadata()),
                                           table.runtime().random->Uuid(), retired_ms, record));
      }
    }
    try {
      if (!options.dry_run) plan = CommitRetention(table, options, plan.expired);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kOutcomeUnknown) table.storage().DeleteQuietly(stored);
      throw;
    }
    result.expired.assign(plan.expired.begin(), plan.expired.end());
    result.added_tags.assign_range(plan.added_tags | std::views::keys);
    result.removed_refs = plan.removed_refs;
  }

  const std::optional<Milliseconds> last = state_->last_sweep;
  if (!options.batched || !last || clock.Monotonic() - *last >= std::min(grace, kBatchedSweepInterval)) {
    state_->last_sweep = clock.Monotonic();
    result.deleted_files += state_->waiting.DeleteDue(
        table, state_->reachable,
        {.retired_by_ms = now_ms - grace.count(), .dry_run = options.dry_run, .pace = options.pace});
  }
  result.waiting_files += state_->waiting.count();
  return result;
}

}  // namespace calve
