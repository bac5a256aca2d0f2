#pragma once

#include <memory>
#include <vector>

#include "data/deletes/delete_writers.h"
#include "table/commit/live_files.h"
#include "table/scan/plan.h"
#include "table/scan/task_reader.h"
#include "table/write/new_files.h"

// What the commits of compaction need to know of the snapshot that they build on, and the deletes that they write.
namespace calve {

// The live delete files of the current snapshot, with no metrics but those of paths.
std::vector<ManifestEntry> LiveDeleteFiles(const Table& table);

bool IsEqualityDelete(const ManifestEntry& entry);

// The positions of the task's file at which a scan gives no row. `reader` projects _pos alone.
PositionSet HiddenPositions(const TaskReader& reader, const FileTask& task);

// Deletion vectors or position delete files, as the table's version requires.
std::shared_ptr<NewFiles> WriteDeletes(const Table& table, std::vector<DeletedRows> deletes);

}  // namespace calve
