#include "maintenance/compaction/delete_folding.h"

#include <algorithm>
#include <map>
#include <memory>
#include <ranges>
#include <set>
#include <string>
#include <utility>

#include "base/error.h"
#include "maintenance/compaction/head_files.h"
#include "table/commit/snapshot_builder.h"
#include "table/rows/file_rows.h"
#include "table/scan/delete_index.h"
#include "table/scan/position_deletes.h"
#include "table/write/data_files.h"

namespace calve {
namespace {

std::vector<FileTask> TasksWithDeletes(const Table& table) {
  std::vector<FileTask> tasks = PlanFileTasks(table, table.metadata().Head(), {});
  std::erase_if(tasks, [](const FileTask& task) { return task.deletes.empty(); });
  return tasks;
}

std::set<FileIdentity> DeletesUsedBy(const std::vector<FileTask>& tasks) {
  std::set<FileIdentity> used;
  for (const FileTask& task : tasks) {
    for (const auto& deletes : task.deletes) used.insert(IdentityOf(deletes->file));
  }
  return used;
}

// The task with only those of its deletes that are among `files`.
FileTask OnlyDeletesIn(const std::set<FileIdentity>& files, FileTask task) {
  std::erase_if(task.deletes, [&](const auto& deletes) { return !files.contains(IdentityOf(deletes->file)); });
  return task;
}

std::set<FileIdentity> IdentitiesOf(const std::vector<DataFile>& files) {
  std::set<FileIdentity> identities;
  for (const DataFile& file : files) identities.insert(IdentityOf(file));
  return identities;
}

// The position delete files of one partition, or of one data file, that are still of use.
struct PositionFiles {
  std::vector<DataFile> files;
  int64_t listed = 0;
  std::vector<const FileTask*> tasks;

  bool IsWorthMerging(const FoldingOptions& options, PositionDeletes& positions) const {
    constexpr int64_t kPositionsInFullFile = 1'000'000;
    if (std::ssize(files) > options.most_position_files + (listed / kPositionsInFullFile)) return true;
    if (std::ranges::none_of(files, [](const DataFile& file) { return SoleDataFileOf(file).empty(); })) return false;
    int64_t live = 0;
    for (const FileTask* task : tasks) live += positions.Of(*task).size();
    return live < listed - (listed / 2);
  }
};

class DeleteFolder {
 public:
  explicit DeleteFolder(const FoldingPlan& plan)
      : converted_(IdentitiesOf(plan.converted)), merged_(IdentitiesOf(plan.merged)) {}

  // Reads the keys of the files that it has not seen. A rewrite may bring new ones within the deletes' reach.
  void Resolve(const Table& table, const std::vector<FileTask>& tasks, const WorkLimits& limits) {
    std::vector<FileTask> unseen;
    for (const FileTask& task : tasks) {
      FileTask own = OnlyDeletesIn(converted_, task);
      if (!own.deletes.empty() && !resolved_.contains(KeyOf(task))) unseen.push_back(std::move(own));
    }
    const TaskReader reader(table, WithPosition({}));
    std::vector<PositionSet> hidden(unseen.size());
    LimitedExecutor(table.runtime(), limits.threads).ParallelFor(unseen.size(), [&](size_t at) {
      limits.pace();
      hidden[at] = HiddenPositions(reader, unseen[at]);
    });
    for (const auto& [task, positions] : std::views::zip(unseen, hidden)) resolved_[KeyOf(task)] = std::move(positions);
  }

  void Stage(Attempt& attempt) {
    const Table head = attempt.Preview();
    const std::vector<FileTask> tasks = TasksWithDeletes(head);
    std::map<FileIdentity, DataFile> removed = Retired(head, DeletesUsedBy(tasks));
    if (removed.empty()) return;
    Resolve(head, tasks, {});

    PositionDeletes positions(head.storage());
    std::vector<DeletedRows> rewritten;
    bool hides_more = false;
    for (const FileTask& task : tasks) {
      const auto by_equality = resolved_.find(KeyOf(task));
      PositionSet rows = by_equality != resolved_.end() ? by_equality->second : PositionSet();
      if (!rows.empty()) rows.Remove(positions.Of(task));
      hides_more = hides_more || !rows.empty();
      rows.Add(positions.Of(OnlyDeletesIn(merged_, task)));
      if (rows.empty()) continue;
      if (head.metadata().format_version >= 3) {
        rows.Add(positions.Of(task));
        for (const auto& old : task.deletes) {
          if (!SoleDataFileOf(old->file).empty()) removed.try_emplace(IdentityOf(old->file), old->file);
        }
      }
      rewritten.push_back({.file = &task.data.file, .positions = std::move(rows)});
    }
    const std::shared_ptr<NewFiles> written = WriteDeletes(head, std::move(rewritten));
    attempt.Refer(written);

    SnapshotBuilder snapshot(attempt);
    for (const DataFile& file : removed | std::views::values) snapshot.Remove({&file, 1});
    snapshot.Add(written->files());
    // Another engine's compaction counts on the equality deletes that it did not apply to stay, and looks for new
    // position deletes in no `replace`. Under that label it would bring the rows back.
    snapshot.Stage(hides_more ? Operation::kDelete : Operation::kReplace,
                   {{std::string(kUpkeepStepKey), "fold-deletes"}});
  }

 private:
  using TaskKey = std::pair<std::string, SequenceNumber>;

  static TaskKey KeyOf(const FileTask& task) {
    return {task.data.file.location, task.data.sequence_number.value_or(0)};
  }

  std::map<FileIdentity, DataFile> Retired(const Table& head, const std::set<FileIdentity>& used) const {
    std::map<FileIdentity, DataFile> retired;
    std::set<FileIdentity> missing = converted_;
    for (ManifestEntry& entry : LiveDeleteFiles(head)) {
      FileIdentity identity = IdentityOf(entry.file);
      missing.erase(identity);
      if (converted_.contains(identity) || merged_.contains(identity) || !used.contains(identity)) {
        retired.emplace(std::move(identity), std::move(entry.file));
      }
    }
    if (missing.empty()) return retired;
    Fail(ErrorKind::kConflict, "{} is no longer in the table", Quote(std::get<std::string>(*missing.begin())));
  }

  std::set<FileIdentity> converted_;
  std::set<FileIdentity> merged_;
  std::map<TaskKey, PositionSet> resolved_;  // What the converted files delete of each data file.
};

}  // namespace

FoldingPlan PlanDeleteFolding(const Table& table, const FoldingOptions& options) {
  FoldingPlan plan;
  std::vector<ManifestEntry> live = LiveDeleteFiles(table);
  if (live.empty()) return plan;
  const std::vector<FileTask> tasks = TasksWithDeletes(table);
  const std::set<FileIdentity> used = DeletesUsedBy(tasks);
  std::map<std::string, PositionFiles> partitions;
  for (ManifestEntry& entry : live) {
    if (!used.contains(IdentityOf(entry.file))) {
      plan.dead.push_back(std::move(entry.file));
    } else if (IsEqualityDelete(entry)) {
      plan.converted.push_back(std::move(entry.file));
    } else if (!entry.file.is_deletion_vector()) {
      const std::string own(KeepsDeletesByFile(table.metadata()) ? SoleDataFileOf(entry.file) : "");
      PositionFiles& partition = partitions[own.empty() ? PartitionScope(entry.file) : own];
      partition.listed += entry.file.record_count;
      partition.files.push_back(std::move(entry.file));
    }
  }
  int64_t scanned_bytes = 0;
  for (const FileTask& task : tasks) {
    if (task.has_equality_deletes()) scanned_bytes += task.data.file.file_size;
    const auto partition = partitions.find(PartitionScope(task.data.file));
    if (partition != partitions.end()) partition->second.tasks.push_back(&task);
  }
  if (scanned_bytes > options.most_scanned_bytes) plan.converted.clear();
  PositionDeletes positions(table.storage());
  for (const PositionFiles& partition : partitions | std::views::values) {
    if (partition.IsWorthMerging(options, positions)) plan.merged.append_range(partition.files);
  }
  return plan;
}

Change FoldDeletes(const Table& table, const FoldingPlan& plan, const WorkLimits& limits) {
  const auto folder = std::make_shared<DeleteFolder>(plan);
  if (!plan.converted.empty()) folder->Resolve(table, TasksWithDeletes(table), limits);
  return [folder](Attempt& attempt) { folder->Stage(attempt); };
}

}  // namespace calve
