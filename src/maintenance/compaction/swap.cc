#include "maintenance/compaction/swap.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "base/error.h"
#include "maintenance/compaction/carry_over.h"
#include "table/change/files/conflicts.h"
#include "table/commit/snapshot_builder.h"

namespace calve {
namespace {

// One attempt at the swap.
class SwapAttempt {
 public:
  SwapAttempt(Attempt& attempt, const Snapshot& planned, const std::vector<RewrittenGroup>& groups)
      : attempt_(attempt), head_(attempt.Preview()), planned_(planned), groups_(groups) {}

  RewriteCounts Stage(PositionDeletes& positions) {
    Survey();
    const DeleteCarrier carrier(head_, inputs_, live_deletes_, planned_.sequence_number, positions);
    for (const RewrittenGroup& group : groups_) {
      std::optional<CarriedDeletes> carried;
      if (IsStillWanted(group)) carried = carrier.Carry(group);
      carried ? Accept(group, *std::move(carried)) : GiveUp(group);
    }
    if (counts_.groups == 0) {
      Fail(ErrorKind::kConflict, "since the compaction of {} began, its files have gone or deletes have been undone",
           attempt_.table().Label());
    }
    const std::shared_ptr<NewFiles> deletes = WriteDeletes(head_, std::move(carried_));
    attempt_.Refer(deletes);

    SnapshotBuilder snapshot(attempt_);
    for (const ManifestEntry& entry : live_deletes_) {
      const bool may_reach_outputs = IsEqualityDelete(entry) && entry.sequence_number > planned_.sequence_number;
      if (!may_reach_outputs && !still_used_.contains(IdentityOf(entry.file))) removed_.push_back(entry.file);
    }
    snapshot.Remove(removed_);
    snapshot.Add(added_as_planned_, planned_.sequence_number);
    snapshot.Add(added_as_new_);
    snapshot.Add(deletes->files());
    snapshot.Stage(Operation::kReplace, {{std::string(kUpkeepStepKey), "compact"}});
    return counts_;
  }

 private:
  void Survey() {
    for (const RewrittenGroup& group : groups_) {
      for (const RewrittenInput& input : group.inputs) gone_.insert(input.task.data.file.location);
    }
    PlanScan(head_, {.snapshot = head_.metadata().Head()}, [&](FileTask& task) {
      const std::string location = task.data.file.location;
      if (inputs_.contains(location)) {
        Fail(ErrorKind::kInvalid, "the table lists {} twice, so it cannot be compacted", location);
      }
      if (gone_.erase(location) > 0) {
        inputs_.emplace(location, std::move(task));
      } else {
        NoteStays(task);
      }
      return true;
    });
    live_deletes_ = LiveDeleteFiles(head_);
    if (!gone_.empty()) FindRewrittenByOthers();
  }

  void NoteStays(const FileTask& task) {
    for (const auto& deletes : task.deletes) still_used_.insert(IdentityOf(deletes->file));
  }

  void FindRewrittenByOthers() {
    const TableMetadata& table = head_.metadata();
    const auto removes_data = [](const ManifestFile& manifest) {
      return manifest.content == ManifestContent::kData && manifest.deleted_files != 0;
    };
    for (const Snapshot* at = table.Head(); at != nullptr && at->sequence_number > planned_.sequence_number;
         at = table.ParentOf(*at)) {
      if (at->operation != Operation::kReplace) continue;
      ForEachChangeIn(attempt_, *at, removes_data, [&](const ManifestEntry& entry) {
        if (!entry.is_live() && gone_.contains(entry.file.location)) rewritten_by_others_.insert(entry.file.location);
      });
    }
  }

  // Whatever removed an input, masking all its rows in the outputs leaves the table's rows as they are. That is how a
  // stream that empties files cannot starve us. But a table that has never needed delete files should not gain any.
  bool IsStillWanted(const RewrittenGroup& group) const {
    const TableMetadata& table = head_.metadata();
    bool may_mask = !live_deletes_.empty() || !table.schema().identifier_field_ids.empty();
    size_t live = 0;
    for (const RewrittenInput& input : group.inputs) {
      const DataFile& file = input.task.data.file;
      may_mask = may_mask || !input.task.deletes.empty();
      if (rewritten_by_others_.contains(file.location)) return false;
      const auto now = inputs_.find(file.location);
      if (now == inputs_.end()) continue;
      if (now->second.data.file.first_row_id != file.first_row_id) return false;  // Its rows have been given ids.
      ++live;
    }
    return live == group.inputs.size() || (live > 0 && may_mask && table.format_version >= 2);
  }

  void GiveUp(const RewrittenGroup& group) {
    ++counts_.groups_given_up;
    for (const RewrittenInput& input : group.inputs) {
      if (const auto now = inputs_.find(input.task.data.file.location); now != inputs_.end()) NoteStays(now->second);
    }
  }

  void Accept(const RewrittenGroup& group, CarriedDeletes carried) {
    ++counts_.groups;
    attempt_.Refer(group.outputs);
    for (const RewrittenInput& input : group.inputs) {
      const DataFile& file = input.task.data.file;
      if (gone_.contains(file.location)) continue;
      removed_.push_back(file);
      ++counts_.removed_files;
      counts_.removed_bytes += file.file_size;
    }
    for (const DataFile& file : group.outputs->files()) {
      (carried.keeps_sequence_number ? added_as_planned_ : added_as_new_).push_back(file);
      ++counts_.added_files;
      counts_.added_bytes += file.file_size;
    }
    for (DeletedRows& rows : carried.rows) {
      counts_.carried_deletes += rows.positions.size();
      carried_.push_back(std::move(rows));
    }
  }

  Attempt& attempt_;
  Table head_;
  const Snapshot& planned_;
  const std::vector<RewrittenGroup>& groups_;

  HeadInputs inputs_;
  std::set<std::string> gone_;
  std::set<std::string> rewritten_by_others_;
  std::vector<ManifestEntry> live_deletes_;
  std::set<FileIdentity> still_used_;  // The delete files of data files that stay.

  std::vector<DataFile> removed_;
  std::vector<DataFile> added_as_planned_;
  std::vector<DataFile> added_as_new_;
  std::vector<DeletedRows> carried_;
  RewriteCounts counts_;
};

}  // namespace

RewriteCounts& RewriteCounts::operator+=(const RewriteCounts& other) {
  groups += other.groups;
  groups_given_up += other.groups_given_up;
  removed_files += other.removed_files;
  removed_bytes += other.removed_bytes;
  added_files += other.added_files;
  added_bytes += other.added_bytes;
  carried_deletes += other.carried_deletes;
  return *this;
}

Change SwapRewritten(const CompactionPlan& plan, std::vector<RewrittenGroup> groups, RewriteCounts* counts) {
  // Position delete files never change, so an attempt reads only those that no earlier one has.
  return [planned = plan.table, groups = std::move(groups), counts,
          positions = std::make_shared<PositionDeletes>(plan.table.storage())](Attempt& attempt) {
    if (groups.empty()) return;
    if (attempt.metadata().format_version != planned.metadata().format_version) {
      Fail(ErrorKind::kConflict, "{} was upgraded while it was compacted", attempt.table().Label());
    }
    const RewriteCounts staged = SwapAttempt(attempt, *planned.metadata().Head(), groups).Stage(*positions);
    if (counts != nullptr) *counts = staged;
  };
}

}  // namespace calve
