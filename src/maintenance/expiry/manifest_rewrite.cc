#include "maintenance/expiry/manifest_rewrite.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include "base/error.h"
#include "table/commit/commit.h"
#include "table/commit/manifest_tiers.h"
#include "table/commit/snapshot_builder.h"
#include "table/scan/whole_list.h"

namespace calve {
namespace {

// The entries of a batch are sorted in memory.
constexpr int64_t kEntriesPerBatch = 100'000;

using ManifestBatch = std::vector<ManifestFile>;

int64_t PackedCount(const ManifestBatch& batch, int64_t target_size) {
  int64_t bytes = 0;
  for (const ManifestFile& manifest : batch) bytes += manifest.length;
  return ((bytes - 1) / target_size) + 1;
}

std::vector<ManifestBatch> PlanBatches(const std::vector<ManifestFile>& manifests, const TableMetadata& table,
                                       const ManifestRewriteOptions& options) {
  const int64_t target_size = ManifestTargetSize(table);
  std::map<std::pair<int32_t, ManifestContent>, ManifestBatch> groups;
  for (const ManifestFile& manifest : std::views::reverse(manifests)) {
    if (ListedLiveFiles(manifest) == 0 || !CanRewrite(manifest, table)) continue;
    if (options.spec_id.value_or(manifest.spec_id) != manifest.spec_id) continue;
    if (options.all || manifest.length <= target_size / 2)
      groups[{manifest.spec_id, manifest.content}].push_back(manifest);
  }
  std::vector<ManifestBatch> batches;
  for (ManifestBatch& group : groups | std::views::values) {
    for (auto next = group.begin(); next != group.end();) {
      ManifestBatch batch;
      for (int64_t entries = 0; next != group.end() && entries < kEntriesPerBatch; ++next) {
        entries += ListedLiveFiles(*next).value_or(0);
        batch.push_back(std::move(*next));
      }
      if (options.all || PackedCount(batch, target_size) < std::ssize(batch)) batches.push_back(std::move(batch));
    }
  }
  return batches;
}

std::vector<ManifestEntry> EntriesByPartition(const Attempt& attempt, const ManifestBatch& batch) {
  std::vector<ManifestEntry> entries;
  for (const ManifestFile& manifest : batch) {
    const int64_t before = std::ssize(entries);
    attempt.ReadManifest(manifest, [&](ManifestEntry& entry) {
      if (entry.is_live()) entries.emplace_back(std::move(entry)).status = EntryStatus::kExisting;
    });
    RequireListedFiles(manifest, std::ssize(entries) - before);
  }
  std::ranges::stable_sort(entries, [](const ManifestEntry& a, const ManifestEntry& b) {
    return std::ranges::lexicographical_compare(a.file.partition, b.file.partition,
                                                [](const Value& x, const Value& y) { return Compare(x, y) < 0; });
  });
  return entries;
}

}  // namespace

ManifestRewriteResult RewriteManifests(Table& table, const ManifestRewriteOptions& options) {
  ManifestRewriteResult result;
  Commit(table, [&](Attempt& attempt) {
    result = {};
    const TableMetadata& metadata = attempt.metadata();
    if (options.branch != kMainBranch && !metadata.refs.contains(options.branch)) {
      Fail(ErrorKind::kNotFound, "there is no branch {}", Quote(options.branch));
    }
    if (options.spec_id && !std::ranges::contains(metadata.specs, *options.spec_id, &PartitionSpec::id)) {
      Fail(ErrorKind::kUsage, "the table has no partition spec {}", *options.spec_id);
    }
    SnapshotBuilder snapshot(attempt, options.branch);
    const std::vector<ManifestBatch> batches = PlanBatches(snapshot.inherited(), metadata, options);
    int64_t entries_processed = 0;
    for (const ManifestBatch& batch : batches) {
      result.rewritten += std::ssize(batch);
      if (options.dry_run) {
        result.added += PackedCount(batch, ManifestTargetSize(metadata));
        continue;
      }
      const std::vector<ManifestEntry> entries = EntriesByPartition(attempt, batch);
      entries_processed += std::ssize(entries);
      const int64_t others = std::ssize(snapshot.inherited()) - std::ssize(batch);
      snapshot.Repack(batch, entries);
      result.added += std::ssize(snapshot.inherited()) - others;
    }
    if (options.dry_run || batches.empty()) return;
    snapshot.Stage(Operation::kReplace, {{"entries-processed", std::to_string(entries_processed)}});
  });
  return result;
}

}  // namespace calve
