#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/deletes/delete_writers.h"
#include "table/rows/index/tracked_files.h"
#include "table/write/new_files.h"

namespace calve {

// What takes rows out of a table, beside the delete files that were written for it.
struct RowDeletes {
  std::vector<DataFile> removed;                    // Data files with no row left, and deletes that are replaced.
  std::map<std::string, PositionsByPath> contents;  // Of the new delete files, by location.
};

// Writes position deletes or deletion vectors into `written`. `rows` are live rows of distinct files, which are among
// `tracked` or are added in the same commit; no row of the latter kind may be the last of its file. `tracked` may be
// null if all are new.
RowDeletes DeleteRows(const Table& table, const TrackedFiles* tracked, std::vector<DeletedRows> rows,
                      NewFiles& written);

}  // namespace calve
