#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "table/table.h"

namespace calve {

bool IsMetadataJson(std::string_view location);

// The files in the table's data, metadata and private folders. It leaves out hidden names, pending checkpoints, expiry
// records, and folders that are links or another table's.
std::vector<FileInfo> ListTableFolders(const Table& table, const std::function<void()>& pace);

// Whether a table's writer could have made the listed file. Links and users' files of other kinds are not such.
bool MayBeWritersFile(const Table& table, const FileInfo& file);

}  // namespace calve
