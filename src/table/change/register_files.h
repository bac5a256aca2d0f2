#pragma once

#include <string>
#include <vector>

#include "table/change/file_changes.h"

namespace calve {

// Reads these Parquet, ORC or Avro files now, and gives the change that appends them where they lie and
// sets the table's name mapping. From then on they are the table's, to be deleted like any of its files.
//
// A file's partition comes from its rows, and for a column that it lacks, from a folder in its path such as
// "country=de". One with rows of several partitions is a kInvalid error; one that the table has, kAlreadyExists.
Change RegisterFiles(const Table& table, const std::vector<std::string>& locations, SnapshotTarget target = {});

}  // namespace calve
