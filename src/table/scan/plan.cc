#include "table/scan/plan.h"

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>

#include "base/error.h"
#include "table/scan/delete_index.h"
#include "table/scan/whole_list.h"
#include "table/snapshot_files.h"

namespace calve {
namespace {

ColumnRange RangeOfSummary(const PartitionSummary& summary, const Type& type) {
  ColumnRange range = RangeBetween(type, summary.lower, summary.upper);
  range.may_have_null = summary.contains_null;
  range.may_have_nan = summary.contains_nan.value_or(true);
  // With no bounds, no null and no NaN the partitions would be nothing at all: the writer has left the summary empty.
  const bool real = type.id == TypeId::kFloat || type.id == TypeId::kDouble;
  const bool explained = summary.contains_null || (real && summary.contains_nan == true);
  if (!summary.lower && !summary.upper && !explained) return {};
  range.may_have_other = summary.lower || summary.upper;
  return range;
}

// Runs `read` on several manifests at once, and hands the results to `take` in order until it returns false.
template <typename Result>
void ReadManifestsInOrder(Executor& executor, const std::vector<ManifestFile>& manifests,
                          const std::function<Result(const ManifestFile&)>& read,
                          const std::function<bool(Result&)>& take) {
  struct Reading {
    Result result;
    std::unique_ptr<Task> task;  // Last, so that it ends before its result does.
  };
  std::deque<Reading> window;
  for (auto next = manifests.begin(); next != manifests.end() || !window.empty(); window.pop_front()) {
    for (; next != manifests.end() && std::ssize(window) <= executor.concurrency(); ++next) {
      Reading& reading = window.emplace_back();
      reading.task = executor.Spawn([&read, &result = reading.result, next] { result = read(*next); });
    }
    window.front().task->Join();
    if (!take(window.front().result)) return;
  }
}

class ScanPlanner {
 public:
  ScanPlanner(const Table& table, const PlanRequest& request) : table_(&table), request_(&request) {}

  PlanCounts Run(const std::function<bool(FileTask&)>& visit) {
    SelectManifests();
    if (data_manifests_.empty()) return counts_;
    const DeleteIndex deletes = IndexDeletes();
    ManifestReadOptions options;
    if (!request_->keep_metrics) {
      options.metric_fields = FieldsOf(request_->filter);
      for (const FieldId id : deletes.key_fields()) {
        if (!std::ranges::contains(*options.metric_fields, id)) options.metric_fields->push_back(id);
      }
    }
    ReadManifestsInOrder<Planned>(
        *table_->runtime().executor, data_manifests_,
        [&](const ManifestFile& manifest) { return PlanManifest(manifest, deletes, options); },
        [&](Planned& planned) {
          counts_.files += std::ssize(planned.tasks) + planned.skipped_by_partition + planned.skipped_by_metrics;
          counts_.files_skipped_by_partition += planned.skipped_by_partition;
          counts_.files_skipped_by_metrics += planned.skipped_by_metrics;
          return std::ranges::all_of(planned.tasks, std::cref(visit));
        });
    return counts_;
  }

 private:
  struct SpecFilters {
    Expression partitions;
    FileFilter files;
  };
  struct Planned {
    std::vector<FileTask> tasks;
    int64_t skipped_by_partition = 0;
    int64_t skipped_by_metrics = 0;
  };

  void SelectManifests() {
    std::vector<ManifestFile> manifests = LoadWholeManifestList(*table_, *request_->snapshot);
    counts_.manifests = std::ssize(manifests);
    for (ManifestFile& manifest : std::views::reverse(manifests)) {
      const bool data = manifest.content == ManifestContent::kData;
      // Some writers leave every count zero, so only a count of deleted files proves that none is live.
      const bool spent = ListedLiveFiles(manifest) == 0 && manifest.deleted_files > 0;
      if (!spent && MayHoldMatches(manifest)) {
        (data ? data_manifests_ : delete_manifests_).push_back(std::move(manifest));
        continue;
      }
      ++counts_.manifests_skipped;
      if (data) counts_.files_skipped_with_manifest += ListedLiveFiles(manifest).value_or(0);
    }
    counts_.files = counts_.files_skipped_with_manifest;
    std::ranges::stable_sort(data_manifests_, {}, &ManifestFile::min_sequence_number);
  }

  bool MayHoldMatches(const ManifestFile& manifest) {
    const PartitionSpec& spec = table_->metadata().SpecById(manifest.spec_id);
    if (!filters_.contains(spec.id)) {
      filters_.emplace(spec.id, SpecFilters{.partitions = ProjectInclusive(request_->filter, spec),
                                            .files = FileFilter(request_->filter, spec)});
    }
    return MayMatch(filters_.at(spec.id).partitions, [&](FieldId id, const Type& type) {
      if (!manifest.partitions || manifest.partitions->size() != spec.fields.size()) return ColumnRange();
      const auto field = std::ranges::find(spec.fields, id, &PartitionField::field_id);
      return RangeOfSummary((*manifest.partitions)[field - spec.fields.begin()], type);
    });
  }

  template <typename Visit>
  void ForEachLiveEntry(const ManifestFile& manifest, const ManifestReadOptions& options, const Visit& visit) const {
    int64_t live = 0;
    const auto count = [&](ManifestEntry& entry) {
      if (!entry.is_live()) return;
      ++live;
      visit(entry);
    };
    LoadManifest(table_->storage(), table_->metadata(), manifest, count, options);
    RequireListedFiles(manifest, live);
  }

  // A delete's metrics do not prune it: only those of its key are bound to be true of the rows that it deletes.
  DeleteIndex IndexDeletes() {
    using Deletes = std::vector<DeleteIndex::Delete>;
    const auto read = [this](const ManifestFile& manifest) {
      Deletes deletes;
      const FileFilter& filter = filters_.at(manifest.spec_id).files;
      ForEachLiveEntry(manifest, {}, [&](ManifestEntry& entry) {
        if (!filter.PartitionMayMatch(entry.file.partition)) return;
        deletes.push_back(std::make_shared<ManifestEntry>(std::move(entry)));
      });
      return deletes;
    };
    Deletes all;
    ReadManifestsInOrder<Deletes>(*table_->runtime().executor, delete_manifests_, read, [&](Deletes& deletes) {
      std::ranges::move(deletes, std::back_inserter(all));
      return true;
    });
    counts_.delete_files = std::ssize(all);
    return {table_->metadata(), std::move(all)};
  }

  Planned PlanManifest(const ManifestFile& manifest, const DeleteIndex& index,
                       const ManifestReadOptions& options) const {
    Planned planned;
    if (request_->filter.op == Op::kTrue) {
      planned.tasks.reserve(std::clamp<int64_t>(ListedLiveFiles(manifest).value_or(0), 0, 100'000));
    }
    const FileFilter& filter = filters_.at(manifest.spec_id).files;
    ForEachLiveEntry(manifest, options, [&](ManifestEntry& entry) {
      if (!filter.PartitionMayMatch(entry.file.partition)) {
        ++planned.skipped_by_partition;
      } else if (!filter.MayMatch(entry.file)) {
        ++planned.skipped_by_metrics;
      } else {
        std::vector<DeleteIndex::Delete> deletes = index.For(entry);
        planned.tasks.push_back({.data = std::move(entry), .deletes = std::move(deletes)});
      }
    });
    return planned;
  }

  const Table* table_;
  const PlanRequest* request_;
  std::map<int32_t, SpecFilters> filters_;  // By spec id.
  std::vector<ManifestFile> data_manifests_;
  std::vector<ManifestFile> delete_manifests_;
  PlanCounts counts_;
};

}  // namespace

PlanCounts PlanScan(const Table& table, const PlanRequest& request, const std::function<bool(FileTask&)>& visit) {
  return request.snapshot == nullptr ? PlanCounts() : ScanPlanner(table, request).Run(visit);
}

}  // namespace calve
