#include "table/write/new_files.h"

#include <utility>

namespace calve {

void DeleteDataFiles(Storage& storage, std::span<const DataFile> files) {
  std::vector<std::string> locations;
  locations.reserve(files.size());
  for (const DataFile& file : files) locations.push_back(file.location);
  if (!locations.empty()) storage.DeleteQuietly(locations);
}

void NewFiles::Add(std::vector<DataFile> files) {
  const std::scoped_lock lock(mutex_);
  for (DataFile& file : files) files_.push_back(std::move(file));
}

}  // namespace calve
