#pragma once

#include <span>
#include <string>

#include "table/change/file_changes.h"
#include "table/change/files/conflicts.h"
#include "table/commit/snapshot_builder.h"

// What the changes of file_changes.h share.
namespace calve {

inline constexpr std::string_view kReplacePartitionsKey = "replace-partitions";

std::vector<DataFile> FilesWith(std::span<const DataFile> files, FileContent content);
void RequireDataFiles(std::span<const DataFile> files);

// Passes the files in which a row may match. Like the next, it refers to `table`.
FileTest MayMatchTest(const Expression& filter, const TableMetadata& table);

// Passes the delete files that may apply to one of the data files among `files`.
FileTest MayApplyTest(std::span<const DataFile> files, const TableMetadata& table);

// A deletion vector hides every other position delete of its file, so it must have seen them all.
void ForbidDeletesUnderVectors(const LaterCommits& later, std::span<const DataFile> added, const TableMetadata& table);

// Fails with kAlreadyExists if the branch lists one of the files, by whatever spelling.
void RequireNotListed(const Attempt& attempt, std::string_view branch, std::span<const DataFile> files);

void StageAt(const SnapshotTarget& target, SnapshotBuilder& snapshot, Operation operation);

// Stages a snapshot that changes rows, under the label by which other writers' checks will find it.
void StageFiles(Attempt& attempt, const SnapshotTarget& target, std::span<const DataFile> removed,
                std::span<const DataFile> added);

}  // namespace calve
