// The procedures that move through a table's history.
#include "base/error.h"
#include "sql/procedures/procedures.h"
#include "table/change/ref_changes.h"
#include "table/scan/time_travel.h"

namespace calve {
namespace {

constexpr std::string_view kMoveColumns = "previous_snapshot_id BIGINT, current_snapshot_id BIGINT";
constexpr std::string_view kPickColumns = "source_snapshot_id BIGINT, current_snapshot_id BIGINT";

struct Move {
  Value before;
  Value after;
};

Move CommitMove(const ProcedureCall& call, const Change& change, std::string_view branch = kMainBranch) {
  Table table = call.LoadTable();
  Move move;
  Commit(table, [&](Attempt& attempt) {
    move.before = HeadValue(attempt.metadata(), branch);
    change(attempt);
    move.after = HeadValue(attempt.metadata(), branch);
  });
  return move;
}

void MoveMain(const ProcedureCall& call, const Change& change) {
  const Move move = CommitMove(call, change);
  call.Return(kMoveColumns, {{move.before, move.after}});
}

SnapshotId GivenSnapshot(const ProcedureCall& call) { return call.Integer("snapshot_id").value_or(0); }

}  // namespace

void CallRollbackToSnapshot(const ProcedureCall& call) { MoveMain(call, RollBack(GivenSnapshot(call))); }

void CallRollbackToTimestamp(const ProcedureCall& call) {
  MoveMain(call, RollBackToTime(call.TimeMillis("timestamp").value_or(0)));
}

void CallSetCurrentSnapshot(const ProcedureCall& call) {
  if (call.Has("snapshot_id") == call.Has("ref")) call.Refuse("ref", "give either this or snapshot_id");
  SnapshotChoice choice{.snapshot_id = call.Integer("snapshot_id")};
  if (call.Has("ref")) choice.ref = call.String("ref");
  MoveMain(call, [&](Attempt& attempt) {
    const Snapshot* chosen = ChooseSnapshot(attempt.table(), choice).snapshot;
    if (chosen == nullptr) call.Refuse("ref", "it has no snapshot");
    const std::string main(kMainBranch);
    const bool has_main = attempt.metadata().refs.contains(main);
    (has_main ? MoveRef(main, chosen->id) : CreateRef(main, {.snapshot_id = chosen->id}))(attempt);
  });
}

void CallCherrypickSnapshot(const ProcedureCall& call) {
  const SnapshotId source = GivenSnapshot(call);
  call.Return(kPickColumns, {{source, CommitMove(call, CherryPick(source)).after}});
}

void CallPublishChanges(const ProcedureCall& call) {
  const std::string id = call.String("wap_id");
  Value source;
  const Move move = CommitMove(call, [&](Attempt& attempt) {
    for (const auto& snapshot : attempt.metadata().snapshots) {
      if (GetString(snapshot->summary, kWapIdKey) == id) source = snapshot->id;
    }
    PublishStaged(id)(attempt);
  });
  call.Return(kPickColumns, {{source, move.after}});
}

void CallFastForward(const ProcedureCall& call) {
  const std::string branch = call.String("branch");
  const Move move = CommitMove(call, FastForward(branch, call.String("to")), branch);
  call.Return("branch_updated STRING, previous_ref BIGINT, updated_ref BIGINT", {{branch, move.before, move.after}});
}

void CallAncestorsOf(const ProcedureCall& call) {
  const Table table = call.LoadTable();
  std::vector<std::vector<Value>> rows;
  for (const Snapshot* at = ChooseSnapshot(table, {.snapshot_id = call.Integer("snapshot_id")}).snapshot;
       at != nullptr && rows.size() < table.metadata().snapshots.size(); at = table.metadata().ParentOf(*at)) {
    rows.push_back({at->id, at->timestamp_ms});
  }
  call.Return("snapshot_id BIGINT, `timestamp` BIGINT", rows);
}

}  // namespace calve
