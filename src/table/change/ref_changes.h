#pragma once

#include <string>

#include "table/commit/commit.h"

// Branches, tags and moves through history, for Commit(). Streams' positions always move with the rows. A ref or
// snapshot that the table lacks is a kNotFound error.
namespace calve {

// In the summary of a snapshot that is staged for audit.
inline constexpr std::string_view kWapIdKey = "wap.id";

// A branch or a tag. kAlreadyExists if the name is taken.
Change CreateRef(std::string name, SnapshotRef ref);

// Points a ref at any snapshot, and keeps its retention.
Change MoveRef(std::string name, SnapshotId snapshot_id);

// Takes the three settings from `retention`. One that is absent falls back to the table's properties.
Change SetRefRetention(std::string name, SnapshotRef retention);

// Not main.
Change DropRef(std::string name);

// To an ancestor of the branch's head; for the second, to the last that was made at or before that time.
Change RollBack(SnapshotId snapshot_id, std::string branch = std::string(kMainBranch));
Change RollBackToTime(int64_t timestamp_ms, std::string branch = std::string(kMainBranch));

// Moves the branch, or creates it, at the ref `to`. kConflict if that would leave any of its snapshots behind.
Change FastForward(std::string branch, std::string to);

// Makes the snapshot the head if its parent is, and otherwise repeats it there, which works for an append or a
// replacement of partitions. kAlreadyExists if the branch has the snapshot's change, or its wap.id, already.
Change CherryPick(SnapshotId snapshot_id, std::string branch = std::string(kMainBranch));

// Cherry-picks the one snapshot with this wap.id.
Change PublishStaged(std::string wap_id, std::string branch = std::string(kMainBranch));

}  // namespace calve
