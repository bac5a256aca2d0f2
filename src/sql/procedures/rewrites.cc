// The procedures that write a table's files again.
#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "base/error.h"
#include "maintenance/compaction/compaction.h"
#include "maintenance/compaction/delete_folding.h"
#include "maintenance/expiry/manifest_rewrite.h"
#include "spec/value_codec.h"
#include "sql/procedures/procedures.h"
#include "table/statistics/statistics.h"

namespace calve {
namespace {

// The argument "options". Each is taken once, and one that is left over is refused.
class RewriteOptions {
 public:
  explicit RewriteOptions(const ProcedureCall& call) : call_(call), left_(call.Map("options")) {}

  std::optional<std::string> Text(const std::string& key) {
    known_.push_back(key);
    auto found = left_.extract(key);
    return found ? std::optional(ToLower(found.mapped())) : std::nullopt;
  }

  template <typename T>
  std::optional<T> Typed(const std::string& key, TypeId type) {
    const std::optional<std::string> text = Text(key);
    if (!text) return std::nullopt;
    const std::optional<Value> value = FromText(Primitive(type), *text);
    if (!value) Refuse(key, Format("must be of type {}, not {}", ToString(type), Quote(*text)));
    return std::get<T>(*value);
  }

  std::optional<bool> Flag(const std::string& key) { return Typed<bool>(key, TypeId::kBoolean); }

  std::optional<int64_t> Count(const std::string& key, int64_t least = 1) {
    const std::optional<int64_t> count = Typed<int64_t>(key, TypeId::kLong);
    if (count && *count < least) Refuse(key, Format("must be at least {}", least));
    return count;
  }

  int Threads() {
    return static_cast<int>(std::min<int64_t>(Count("max-concurrent-file-group-rewrites").value_or(0), 4096));
  }

  void ExpectNoMore() const {
    if (!left_.empty()) Refuse(left_.begin()->first, Format("is not supported. These are: {}", Join(known_, ", ")));
  }

  [[noreturn]] void Refuse(std::string_view key, std::string_view problem) const {
    call_.Refuse("options", Format("{} {}", Quote(key), problem));
  }

 private:
  const ProcedureCall& call_;
  Properties left_;
  std::vector<std::string> known_;
};

// What the summaries of the snapshots that were committed add up to.
class CommittedTotals {
 public:
  void Commit(Table& table, const Change& change) {
    Properties summary;
    calve::Commit(table, [&](Attempt& attempt) {
      change(attempt);
      summary = attempt.request().updates.empty() ? Properties() : attempt.metadata().Head()->summary;
    });
    for (const auto& [key, text] : summary)
      totals_[key] += key.starts_with("added-") || key.starts_with("removed-") ? ParseInteger(text).value_or(0) : 0;
  }

  int64_t operator[](const std::string& key) { return totals_[key]; }

 private:
  std::map<std::string, int64_t> totals_;
};

CompactionOptions TakeCompactionOptions(const ProcedureCall& call, RewriteOptions& options) {
  constexpr int64_t kSparksInputFiles = 5;
  CompactionOptions chosen{.sort_order = call.String("sort_order"),
                           .where = call.String("where"),
                           .target_file_bytes = options.Count("target-file-size-bytes"),
                           .min_file_bytes = options.Count("min-file-size-bytes", 0),
                           .max_file_bytes = options.Count("max-file-size-bytes"),
                           .min_input_files = options.Count("min-input-files").value_or(kSparksInputFiles),
                           .delete_file_threshold = options.Count("delete-file-threshold", 0),
                           .delete_ratio_threshold = options.Typed<double>("delete-ratio-threshold", TypeId::kDouble),
                           .rewrite_all = options.Flag("rewrite-all").value_or(false)};
  chosen.max_group_bytes = options.Count("max-file-group-size-bytes").value_or(chosen.max_group_bytes);
  if (const std::string strategy = ToLower(call.String("strategy")); strategy == "binpack") {
    chosen.strategy = RewriteStrategy::kBinPack;
  } else if (strategy == "sort") {
    const bool is_curve = ToLower(Trim(chosen.sort_order)).starts_with("zorder");
    chosen.strategy = is_curve ? RewriteStrategy::kZOrder : RewriteStrategy::kSort;
  } else if (call.Has("strategy")) {
    call.Refuse("strategy", "expected binpack or sort");
  }
  return chosen;
}

void OrderGroups(RewriteOptions& options, std::vector<FileGroup>& groups) {
  const std::string order = options.Text("rewrite-job-order").value_or("none");
  if (order == "none") return;
  if (order != "bytes-asc" && order != "bytes-desc" && order != "files-asc" && order != "files-desc") {
    options.Refuse("rewrite-job-order", "must be none, bytes-asc, bytes-desc, files-asc or files-desc");
  }
  std::ranges::stable_sort(groups, {}, [&](const FileGroup& group) {
    const int64_t size = order.starts_with("bytes") ? group.bytes : std::ssize(group.inputs);
    return order.ends_with("asc") ? size : -size;
  });
}

void KeepFirstFiles(int64_t count, std::vector<FileGroup>& groups) {
  for (FileGroup& group : groups) {
    group.inputs.resize(std::min(count, std::ssize(group.inputs)));
    count -= std::ssize(group.inputs);
  }
  std::erase_if(groups, [](const FileGroup& group) { return group.inputs.empty(); });
}

void CompactInCommits(Table& table, const CompactionPlan& plan, int64_t commits, const WorkLimits& limits,
                      RewriteCounts& counts) {
  const size_t each = ((plan.groups.size() - 1) / commits) + 1;
  for (std::span<const FileGroup> rest = plan.groups; !rest.empty(); rest = rest.subspan(std::min(each, rest.size()))) {
    RewriteCounts committed;
    const auto groups = rest.first(std::min(each, rest.size()));
    limits.commit(table, SwapRewritten(plan, RewriteGroups(plan, groups, limits), &committed));
    counts += committed;
  }
}

}  // namespace

void CallRewriteDataFiles(const ProcedureCall& call) {
  Table table = call.LoadTable();
  RewriteOptions options(call);
  CompactionPlan plan = PlanCompaction(table, TakeCompactionOptions(call, options));
  OrderGroups(options, plan.groups);
  if (const std::optional<int64_t> most = options.Count("max-files-to-rewrite")) KeepFirstFiles(*most, plan.groups);
  std::optional<int64_t> commits = options.Count("partial-progress.max-commits");
  if (options.Flag("partial-progress.enabled") == false) commits = 1;
  const bool removes_dangling = options.Flag("remove-dangling-deletes").value_or(false);
  if (options.Flag("use-starting-sequence-number") == false)
    options.Refuse("use-starting-sequence-number", "must be true");
  if (const auto spec = options.Count("output-spec-id", 0); spec && *spec != table.metadata().default_spec_id) {
    options.Refuse("output-spec-id", "must be that of the table's current partitioning");
  }
  CommittedTotals totals;
  WorkLimits limits = call.Limits();
  limits.threads = options.Threads();
  limits.commit = [&](Table& target, const Change& change) { totals.Commit(target, change); };
  options.ExpectNoMore();

  RewriteCounts counts;
  if (commits && !plan.groups.empty()) {
    CompactInCommits(table, plan, *commits, limits, counts);
  } else {
    RunCompaction(table, plan, limits, counts);
  }
  if (removes_dangling) {
    const FoldingPlan dangling{.dead = PlanDeleteFolding(table, {}).dead};
    if (!dangling.empty()) totals.Commit(table, FoldDeletes(table, dangling, limits));
  }
  int64_t planned = 0;
  for (const FileGroup& group : plan.groups) planned += std::ssize(group.inputs);
  call.Return(
      "rewritten_data_files_count INT, added_data_files_count INT, rewritten_bytes_count BIGINT, "
      "failed_data_files_count INT, removed_delete_files_count INT",
      {{counts.removed_files, counts.added_files, counts.removed_bytes, planned - counts.removed_files,
        totals["removed-delete-files"]}});
}

void CallRewritePositionDeleteFiles(const ProcedureCall& call) {
  Table table = call.LoadTable();
  if (call.Has("where")) call.Refuse("where", "this is not supported: all partitions are looked at");
  RewriteOptions options(call);
  FoldingOptions folding{.most_scanned_bytes = -1,
                         .most_position_files = options.Count("min-input-files").value_or(2) - 1};
  if (options.Flag("rewrite-all").value_or(false)) folding.most_position_files = 0;
  WorkLimits limits = call.Limits();
  limits.threads = options.Threads();
  options.ExpectNoMore();

  CommittedTotals totals;
  if (const FoldingPlan plan = PlanDeleteFolding(table, folding); !plan.empty()) {
    totals.Commit(table, FoldDeletes(table, plan, limits));
  }
  call.Return(
      "rewritten_delete_files_count INT, added_delete_files_count INT, rewritten_bytes_count BIGINT, "
      "added_bytes_count BIGINT",
      {{totals["removed-delete-files"], totals["added-delete-files"], totals["removed-files-size"],
        totals["added-files-size"]}});
}

void CallRewriteManifests(const ProcedureCall& call) {
  Table table = call.LoadTable();
  call.Boolean("use_caching");
  if (call.Has("sort_by")) call.Refuse("sort_by", "this is not supported: entries are sorted by all partition fields");
  const int64_t spec_id = call.Integer("spec_id", 0, INT32_MAX).value_or(table.metadata().default_spec_id);
  const ManifestRewriteResult result = RewriteManifests(table, {.spec_id = static_cast<int32_t>(spec_id)});
  call.Return("rewritten_manifests_count INT, added_manifests_count INT", {{result.rewritten, result.added}});
}

void CallComputeTableStats(const ProcedureCall& call) {
  Table table = call.LoadTable();
  std::vector<std::vector<Value>> rows;
  if (const Snapshot* snapshot = ChooseSnapshot(table, {.snapshot_id = call.Integer("snapshot_id")}).snapshot) {
    const SnapshotId id = snapshot->id;
    ComputeStatistics(table, {.snapshot_id = id}, call.List("columns"));
    for (const StatisticsFile& file : table.metadata().statistics) {
      if (file.snapshot_id == id) rows.push_back({file.location});
    }
  }
  call.Return("statistics_file STRING", rows);
}

}  // namespace calve
