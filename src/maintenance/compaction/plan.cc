#include "maintenance/compaction/plan.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>
#include <utility>

#include "base/error.h"
#include "maintenance/compaction/settings.h"
#include "table/delete_scope.h"
#include "table/scan/delete_index.h"
#include "table/scan/position_deletes.h"

namespace calve {
namespace {

constexpr size_t kMostFilesInGroup = 100'000;
constexpr int64_t kCheapToRewriteBytes = int64_t{16} << 20;

struct Candidate {
  FileTask task;
  int64_t live_rows = 0;
  int64_t live_bytes = 0;
  bool must_go = false;  // It is worth rewriting even alone.
};

Ordering ChooseOrdering(const TableMetadata& table, const CompactionOptions& options) {
  if (options.strategy == RewriteStrategy::kBinPack) {
    if (!options.sort_order.empty()) Fail(ErrorKind::kUsage, "the binpack strategy takes no sort order");
    return {};
  }
  const std::string text =
      options.sort_order.empty() ? GetString(table.properties, kCompactionOrderProperty) : options.sort_order;
  Ordering ordering = text.empty() ? OrderingOf(table) : ParseOrdering(text, table);
  if (options.strategy && ordering.fields.empty()) {
    Fail(ErrorKind::kUsage, "the table has no sort order, so one must be given");
  }
  if (options.strategy == RewriteStrategy::kZOrder) return {.fields = ordering.fields, .interleaved = true};
  return ordering;
}

class CompactionPlanner {
 public:
  CompactionPlanner(const Table& table, const CompactionOptions& options)
      : table_(table.metadata()),
        options_(options),
        settings_(CompactionSettingsOf(table_.properties)),
        target_(options.target_file_bytes.value_or(settings_.target_file_bytes)),
        // Recurring work leaves alone the files that a fast stream writes, which are large enough to read well.
        min_bytes_(options.min_file_bytes.value_or(options.tiered ? target_ / 8 : target_ - (target_ / 4))),
        max_bytes_(options.max_file_bytes.value_or(options.tiered ? INT64_MAX : Scaled(target_, 1.8))),
        positions_(table.storage()),
        plan_{.table = table, .ordering = ChooseOrdering(table_, options), .target_file_bytes = target_} {
    if (min_bytes_ > target_ || max_bytes_ < target_) {
      Fail(ErrorKind::kUsage, "the target file size, {}, must lie between the least and the greatest",
           FormatByteSize(target_));
    }
  }

  CompactionPlan Run() && {
    PlanRequest request{.snapshot = table_.Head()};
    if (!options_.where.empty()) request.filter = ParsePredicate(options_.where, table_.schema());
    std::map<std::string, std::vector<Candidate>> partitions;
    PlanScan(plan_.table, request, [&](FileTask& task) {
      Candidate file = Assess(std::move(task));
      const DataFile& data = file.task.data.file;
      if (!file.must_go && data.file_size >= min_bytes_) return true;
      // The rows of older specs are all partitioned anew.
      partitions[data.spec_id == table_.default_spec_id ? PartitionScope(data) : ""].push_back(std::move(file));
      return true;
    });
    for (std::vector<Candidate>& files : partitions | std::views::values) {
      if (options_.tiered) {
        KeepFullTiers(files);
      } else if (!options_.min_input_files) {
        DropLopsided(files);
      }
      Pack(std::move(files));
    }
    std::ranges::stable_sort(plan_.groups, {},
                             [](const FileGroup& group) { return group.bytes / std::ssize(group.inputs); });
    return std::move(plan_);
  }

 private:
  static int64_t Scaled(int64_t number, double factor) {
    return static_cast<int64_t>(std::min(static_cast<double>(number) * factor, 4e18));
  }

  // By position. Shared delete files are read only if the file could have `enough`; otherwise they count for nothing.
  int64_t CountDeleted(const FileTask& task, int64_t enough) {
    int64_t own = 0;
    int64_t shared = 0;
    for (const auto& deletes : task.deletes) {
      if (deletes->file.content != FileContent::kPositionDeletes) continue;
      (SoleDataFileOf(deletes->file).empty() ? shared : own) += deletes->file.record_count;
    }
    return shared > 0 && own + shared >= enough ? positions_.Of(task).size() : own;
  }

  Candidate Assess(FileTask task) {
    const DataFile& file = task.data.file;
    const int64_t rows = file.record_count;
    const bool any_delete_counts = !options_.tiered && !options_.min_input_files && file.file_size < min_bytes_;
    const double ratio = options_.delete_ratio_threshold.value_or(any_delete_counts ? 0 : settings_.delete_ratio);
    const int64_t enough = std::max<int64_t>(1, Scaled(rows, ratio));
    const int64_t deleted = std::min(CountDeleted(task, enough), rows);
    const bool must_go = options_.rewrite_all || deleted >= enough || file.file_size > max_bytes_ ||
                         std::ssize(task.deletes) >= options_.delete_file_threshold.value_or(INT64_MAX);
    const double live_share = rows > 0 ? static_cast<double>(rows - deleted) / static_cast<double>(rows) : 0;
    const int64_t live_bytes = Scaled(file.file_size, live_share);
    return {.task = std::move(task), .live_rows = rows - deleted, .live_bytes = live_bytes, .must_go = must_go};
  }

  // A file's tier is the logarithm of its rows. A full tier is merged, with all below it, into a file of a higher one.
  void KeepFullTiers(std::vector<Candidate>& files) const {
    const int64_t width = options_.min_input_files.value_or(settings_.files_in_tier);
    const auto tier_of = [&](const Candidate& file) {
      int tier = 0;
      for (int64_t rows = file.live_rows; rows >= width; rows /= std::max<int64_t>(width, 2)) ++tier;
      return tier;
    };
    std::map<int, int64_t> counts;
    for (const Candidate& file : files) ++counts[tier_of(file)];
    int highest_full = -1;
    for (const auto& [tier, count] : counts) {
      const bool gains_one = highest_full >= 0 && highest_full == tier - 1;
      if (count + (gains_one ? 1 : 0) >= width) highest_full = tier;
    }
    std::erase_if(files, [&](const Candidate& file) { return !file.must_go && tier_of(file) > highest_full; });
  }

  // A large file is not worth rewriting to take in a few rows.
  static void DropLopsided(std::vector<Candidate>& files) {
    if (files.empty()) return;
    int64_t total = 0;
    for (const Candidate& file : files) total += file.live_bytes;
    const auto largest = std::ranges::max_element(files, {}, &Candidate::live_bytes);
    const int64_t bytes = largest->live_bytes;
    if (largest->must_go || bytes < kCheapToRewriteBytes || bytes / 4 < total - bytes) return;
    files.erase(largest);
    DropLopsided(files);
  }

  // Neighbours in time stay together. A sort takes all that it may, since only one group's files have disjoint ranges.
  void Pack(std::vector<Candidate> files) {
    const bool by_target = plan_.ordering.fields.empty() || options_.tiered;
    size_t first = 0;
    int64_t bytes = 0;
    for (size_t at = 0; at < files.size(); ++at) {
      const int64_t with_it = bytes + files[at].live_bytes;
      const bool full = by_target && with_it > target_ && bytes >= target_ - (target_ / 4);
      if (at > first && (full || with_it > options_.max_group_bytes || at - first == kMostFilesInGroup)) {
        AddGroup(std::span(files).subspan(first, at - first), std::exchange(bytes, 0));
        first = at;
      }
      bytes += files[at].live_bytes;
    }
    AddGroup(std::span(files).subspan(first), bytes);
  }

  void AddGroup(std::span<Candidate> files, int64_t live_bytes) {
    const bool enough_files = options_.tiered || std::ssize(files) >= options_.min_input_files.value_or(2);
    const bool worth_merging = files.size() > 1 && (enough_files || live_bytes >= min_bytes_);
    if (!worth_merging && std::ranges::none_of(files, &Candidate::must_go)) return;
    // One file a little over the target is better than a full one and a scrap.
    const int64_t generous = std::min(Scaled(target_, 1.25), max_bytes_);
    FileGroup group{.output_file_bytes = live_bytes <= generous ? generous : target_};
    const DataFile& first = files.front().task.data.file;
    const PartitionSpec& spec = table_.spec();
    group.partition =
        first.spec_id == spec.id ? PartitionPath(spec, table_.PartitionTypeOf(spec), first.partition) : "older specs";
    for (Candidate& file : files) {
      group.bytes += file.task.data.file.file_size;
      group.inputs.push_back(std::move(file.task));
    }
    plan_.groups.push_back(std::move(group));
  }

  const TableMetadata& table_;
  const CompactionOptions& options_;
  CompactionSettings settings_;
  int64_t target_;
  int64_t min_bytes_;
  int64_t max_bytes_;
  PositionDeletes positions_;
  CompactionPlan plan_;
};

}  // namespace

CompactionPlan PlanCompaction(const Table& table, const CompactionOptions& options) {
  return CompactionPlanner(table, options).Run();
}

}  // namespace calve
