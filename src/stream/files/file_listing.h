#pragma once

#include <string>
#include <vector>

#include "storage/storage.h"
#include "stream/source/source.h"

namespace calve {

struct ListedFile {
  FileInfo info;              // Its location is spelled as the user reached it.
  std::string location;       // Canonical.
  bool is_in_folder = false;  // Its whole folder was listed.
};

// The files that the names stand for, each once: in the order of the names, and sorted within a folder or glob. Folders
// are searched to any depth, and `**` in a glob matches any. Neither picks up names that start with a dot or
// underscore, the drafts of editors and downloads, or a warehouse.
std::vector<ListedFile> ListFiles(Storage& storage, const SourceOptions& options);

}  // namespace calve
