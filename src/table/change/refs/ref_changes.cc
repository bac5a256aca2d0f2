#include "table/change/ref_changes.h"

#include <utility>

#include "base/error.h"
#include "table/change/refs/history.h"
#include "table/commit/carried_progress.h"
#include "table/commit/snapshot_builder.h"

namespace calve {
namespace {

const SnapshotRef& RequireRef(const TableMetadata& table, const std::string& name) {
  const auto found = table.refs.find(name);
  if (found == table.refs.end()) Fail(ErrorKind::kNotFound, "there is no branch or tag {}", Quote(name));
  return found->second;
}

void StageRef(Attempt& attempt, const std::string& name, const SnapshotRef& ref) {
  const TableMetadata& table = attempt.metadata();
  if (name.empty()) Fail(ErrorKind::kUsage, "a branch or tag needs a name");
  const Snapshot& head = RequireSnapshot(table, ref.snapshot_id);
  std::vector<Update> updates = {update::SetSnapshotRef{.name = name, .ref = ref}};
  if (!ref.is_tag && table.Head(name) != &head) updates.append_range(ProgressAfterMove(table, name, &head));
  attempt.Stage(std::move(updates));
}

Change RollBackTo(std::function<bool(const Snapshot&)> is_target, std::string target, std::string branch) {
  return [is_target = std::move(is_target), target = std::move(target), branch = std::move(branch)](Attempt& attempt) {
    const TableMetadata& table = attempt.metadata();
    RequireRef(table, branch);
    const Snapshot* found = FindAncestor(table, HeadToWrite(table, branch), is_target);
    if (found == nullptr) Fail(ErrorKind::kNotFound, "the history of branch {} has no {}", Quote(branch), target);
    StageMove(attempt, branch, found->id);
  };
}

}  // namespace

const Snapshot& RequireSnapshot(const TableMetadata& table, SnapshotId id) {
  const Snapshot* snapshot = table.FindSnapshot(id);
  if (snapshot == nullptr) Fail(ErrorKind::kNotFound, "the table has no snapshot {}", id);
  return *snapshot;
}

const Snapshot* FindAncestor(const TableMetadata& table, const Snapshot* head,
                             const std::function<bool(const Snapshot&)>& passes) {
  while (head != nullptr && !passes(*head)) head = table.ParentOf(*head);
  return head;
}

void StageMove(Attempt& attempt, const std::string& name, SnapshotId snapshot_id) {
  const auto old = attempt.metadata().refs.find(name);
  const bool exists = old != attempt.metadata().refs.end();
  SnapshotRef ref = exists ? old->second : SnapshotRef{};
  if (std::exchange(ref.snapshot_id, snapshot_id) != snapshot_id || !exists) StageRef(attempt, name, ref);
}

Change CreateRef(std::string name, SnapshotRef ref) {
  return [name = std::move(name), ref](Attempt& attempt) {
    if (attempt.metadata().refs.contains(name)) {
      Fail(ErrorKind::kAlreadyExists, "there is a branch or tag {} already", Quote(name));
    }
    StageRef(attempt, name, ref);
  };
}

Change MoveRef(std::string name, SnapshotId snapshot_id) {
  return [name = std::move(name), snapshot_id](Attempt& attempt) {
    RequireRef(attempt.metadata(), name);
    StageMove(attempt, name, snapshot_id);
  };
}

Change SetRefRetention(std::string name, SnapshotRef retention) {
  return [name = std::move(name), retention](Attempt& attempt) {
    const SnapshotRef& old = RequireRef(attempt.metadata(), name);
    SnapshotRef ref = retention;
    ref.snapshot_id = old.snapshot_id;
    ref.is_tag = old.is_tag;
    if (ref != old) StageRef(attempt, name, ref);
  };
}

Change DropRef(std::string name) {
  return [name = std::move(name)](Attempt& attempt) {
    if (name == kMainBranch) Fail(ErrorKind::kUsage, "the main branch cannot be dropped");
    RequireRef(attempt.metadata(), name);
    std::vector<Update> updates = ProgressAfterMove(attempt.metadata(), name, nullptr);
    updates.emplace_back(update::RemoveSnapshotRef{name});
    attempt.Stage(std::move(updates));
  };
}

Change RollBack(SnapshotId snapshot_id, std::string branch) {
  return RollBackTo([snapshot_id](const Snapshot& snapshot) { return snapshot.id == snapshot_id; },
                    Format("snapshot {}", snapshot_id), std::move(branch));
}

Change RollBackToTime(int64_t timestamp_ms, std::string branch) {
  return RollBackTo([timestamp_ms](const Snapshot& snapshot) { return snapshot.timestamp_ms <= timestamp_ms; },
                    "snapshot as old as that", std::move(branch));
}

Change FastForward(std::string branch, std::string to) {
  return [branch = std::move(branch), to = std::move(to)](Attempt& attempt) {
    const TableMetadata& table = attempt.metadata();
    const SnapshotId target = RequireRef(table, to).snapshot_id;
    if (table.refs.contains(branch)) {
      const Snapshot* head = HeadToWrite(table, branch);
      if (FindAncestor(table, table.Head(to), [&](const Snapshot& at) { return &at == head; }) == nullptr) {
        Fail(ErrorKind::kConflict, "cannot fast-forward {} to {}, whose history lacks its snapshot {}", Quote(branch),
             Quote(to), head->id);
      }
    }
    StageMove(attempt, branch, target);
  };
}

}  // namespace calve
