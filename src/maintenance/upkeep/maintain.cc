#include "maintenance/upkeep/maintain.h"

#include "base/error.h"
#include "base/log.h"
#include "maintenance/compaction/delete_folding.h"
#include "maintenance/compaction/settings.h"
#include "maintenance/expiry/manifest_rewrite.h"
#include "maintenance/upkeep/settings.h"
#include "maintenance/upkeep/statistics_refresh.h"
#include "table/change/table_changes.h"
#include "table/commit/upkeep_property.h"

namespace calve {
namespace {

constexpr const char* kNothingToDo = "nothing to do";

class Maintainer {
 public:
  Maintainer(Table& table, const MaintainOptions& options) : table_(table), options_(options) {}

  StepReport Run(UpkeepStep step) {
    options_.limits.pace();
    table_.Refresh();
    switch (step) {
      case UpkeepStep::kCompact:
        return options_.dry_run ? ShowCompaction() : Compact();
      case UpkeepStep::kDeletes:
        return Fold();
      case UpkeepStep::kManifests:
        return MergeManifests();
      case UpkeepStep::kStatistics:
        return Sketch();
      case UpkeepStep::kExpire:
        return Expire();
      case UpkeepStep::kOrphans:
        break;
    }
    return Sweep();
  }

 private:
  // A verb as the report needs it.
  const char* Did(const char* done, const char* planned) const { return options_.dry_run ? planned : done; }

  StepReport ShowCompaction() const {
    const CompactionPlan plan = PlanCompaction(table_, options_.compaction);
    StepReport report;
    int64_t files = 0;
    int64_t bytes = 0;
    for (const FileGroup& group : plan.groups) {
      files += std::ssize(group.inputs);
      bytes += group.bytes;
      report.details.push_back(Format("{}{}{}, {}", group.partition, group.partition.empty() ? "" : ": ",
                                      Plural(std::ssize(group.inputs), "file"), FormatByteSize(group.bytes)));
    }
    report.summary = files == 0 ? kNothingToDo
                                : Format("would rewrite {} ({}) in {}", Plural(files, "file"), FormatByteSize(bytes),
                                         Plural(std::ssize(plan.groups), "group"));
    report.counts = {{"groups", std::ssize(plan.groups)}, {"rewritten_files", files}, {"rewritten_bytes", bytes}};
    return report;
  }

  StepReport Compact() {
    RewriteCounts counts;
    RunCompaction(table_, PlanCompaction(table_, options_.compaction), options_.limits, counts);
    std::string summary = counts.groups == 0
                              ? kNothingToDo
                              : Format("rewrote {} ({}) as {} ({})", Plural(counts.removed_files, "file"),
                                       FormatByteSize(counts.removed_bytes), FormatCount(counts.added_files),
                                       FormatByteSize(counts.added_bytes));
    if (counts.groups_given_up > 0) {
      if (counts.groups == 0) summary = "rewrote nothing";
      summary += Format("; another writer came in the way of {}", Plural(counts.groups_given_up, "group"));
    }
    return {.summary = std::move(summary),
            .counts = {{"groups", counts.groups},
                       {"rewritten_files", counts.removed_files},
                       {"rewritten_bytes", counts.removed_bytes},
                       {"added_files", counts.added_files},
                       {"added_bytes", counts.added_bytes},
                       {"carried_deletes", counts.carried_deletes},
                       {"groups_given_up", counts.groups_given_up}}};
  }

  StepReport Fold() {
    constexpr int kTries = 3;
    FoldingPlan plan = PlanDeleteFolding(table_, {});
    for (int tries = 1; !plan.empty() && !options_.dry_run; ++tries) {
      try {
        options_.limits.commit(table_, FoldDeletes(table_, plan, options_.limits));
        break;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kConflict || tries == kTries) throw;
      }
      plan = PlanDeleteFolding(table_, {});
    }
    std::vector<std::string> parts;
    const auto tell = [&](const char* verb, const std::vector<DataFile>& files, std::string_view noun) {
      if (!files.empty()) parts.push_back(Format("{} {}", verb, Plural(std::ssize(files), noun)));
    };
    tell(Did("converted", "would convert"), plan.converted, "equality delete file");
    tell(Did("merged", "would merge"), plan.merged, "position delete file");
    tell(Did("dropped", "would drop"), plan.dead, "dead delete file");
    return {.summary = parts.empty() ? kNothingToDo : Join(parts, ", "),
            .counts = {{"converted_files", std::ssize(plan.converted)},
                       {"merged_files", std::ssize(plan.merged)},
                       {"dead_files", std::ssize(plan.dead)}}};
  }

  StepReport MergeManifests() {
    const ManifestRewriteResult result = RewriteManifests(table_, {.dry_run = options_.dry_run});
    return {.summary = result.rewritten == 0 ? kNothingToDo
                                             : Format("{} {} into {}", Did("merged", "would merge"),
                                                      Plural(result.rewritten, "manifest"), FormatCount(result.added)),
            .counts = {{"rewritten_manifests", result.rewritten}, {"added_manifests", result.added}}};
  }

  StepReport Sketch() {
    const std::optional<StatisticsPlan> plan = PlanStatistics(table_);
    if (!plan) return {.summary = kNothingToDo, .counts = {{"read_files", 0}, {"read_bytes", 0}}};
    if (!options_.dry_run) options_.limits.commit(table_, RefreshStatistics(*plan, options_.limits));
    return {.summary = Format("{} the distinct values in {}", Did("counted", "would count"),
                              Plural(std::ssize(plan->files), plan->base ? "new file" : "file")),
            .counts = {{"read_files", std::ssize(plan->files)}, {"read_bytes", plan->bytes}}};
  }

  StepReport Expire() {
    ExpiryOptions options = options_.expiry;
    options.dry_run = options_.dry_run;
    options.pace = options_.limits.pace;
    const ExpiryResult result = Expirer().Run(table_, options);
    for (const StaleConsumer& consumer : result.stale_consumers) {
      Log(LogLevel::kWarning, DescribeStaleConsumer(table_, consumer));
    }
    std::vector<std::string> parts;
    const auto tell = [&](const char* verb, int64_t count, std::string_view noun) {
      if (count > 0) parts.push_back(Format("{} {}", verb, Plural(count, noun)));
    };
    if (!result.skipped.empty()) parts.push_back("skipped: " + result.skipped);
    tell(Did("expired", "would expire"), std::ssize(result.expired), "snapshot");
    tell(Did("added", "would add"), std::ssize(result.added_tags), "tag");
    tell(Did("removed", "would remove"), std::ssize(result.removed_refs), "ref");
    tell(Did("deleted", "would delete"), result.deleted_files, "file");
    tell("running readers may still need", result.waiting_files, "file");
    return {.summary = parts.empty() ? kNothingToDo : Join(parts, ", "),
            .counts = {{"expired_snapshots", std::ssize(result.expired)},
                       {"added_tags", std::ssize(result.added_tags)},
                       {"removed_refs", std::ssize(result.removed_refs)},
                       {"released_files", result.released.total()},
                       {"deleted_files", result.deleted_files},
                       {"waiting_files", result.waiting_files},
                       {"stale_consumers", std::ssize(result.stale_consumers)}}};
  }

  StepReport Sweep() {
    OrphanOptions options = options_.orphans;
    options.dry_run = options_.dry_run;
    options.pace = options_.limits.pace;
    const OrphanResult result = RemoveOrphans(table_, options);
    const int64_t count = std::ssize(result.orphans);
    StepReport report{.summary = count == 0 ? kNothingToDo
                                            : Format("{} {} ({})", Did("deleted", "would delete"),
                                                     Plural(count, "file"), FormatByteSize(result.bytes)),
                      .counts = {{"orphan_files", count}, {"orphan_bytes", result.bytes}}};
    if (!result.skipped.empty()) report.summary = "skipped: " + result.skipped;
    if (!options_.dry_run) return report;
    for (const FileInfo& file : result.orphans) report.details.push_back(file.location);
    return report;
  }

  Table& table_;
  const MaintainOptions& options_;
};

}  // namespace

std::vector<std::pair<std::string, UpkeepStep>> UpkeepSteps() {
  using enum UpkeepStep;
  return {{"compact", kCompact},       {"deletes", kDeletes}, {"manifests", kManifests},
          {"statistics", kStatistics}, {"expire", kExpire},   {"orphans", kOrphans}};
}

void Maintain(Table& table, const MaintainOptions& options, const std::function<void(const StepReport&)>& report) {
  Maintainer maintainer(table, options);
  for (const auto& [name, step] : UpkeepSteps()) {
    if (!options.steps.empty() && !options.steps.contains(step)) continue;
    StepReport result = maintainer.Run(step);
    result.step = name;
    report(result);
  }
}

Change SetUpkeepProperties(Properties properties) {
  return [properties = std::move(properties)](Attempt& attempt) {
    constexpr std::string_view kDeletesOldMetadata = "write.metadata.delete-after-commit.enabled";
    Properties all = properties;
    if (GetBoolean(all, kUpkeepProperty, false) && !attempt.metadata().properties.contains(kDeletesOldMetadata)) {
      all.emplace(kDeletesOldMetadata, "true");
    }
    UpdateProperties(std::move(all))(attempt);
    const TableMetadata& table = attempt.metadata();
    CompactionSettingsOf(table.properties);
    UpkeepSettingsOf(table.properties);
    const std::string order = GetString(table.properties, kCompactionOrderProperty);
    if (!order.empty()) ParseOrdering(order, table);
  };
}

std::string DescribeStaleConsumer(const Table& table, const StaleConsumer& consumer) {
  return Format("the consumer {} of {} is far behind, and keeps snapshot {} and its files from expiring",
                Quote(consumer.name), table.Label(), consumer.snapshot_id);
}

}  // namespace calve
