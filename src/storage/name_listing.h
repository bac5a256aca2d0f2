#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/storage.h"

namespace calve {

// A Storage that can list a part of a folder for less than the whole costs.
class NameListing {
 public:
  virtual ~NameListing() = default;
  virtual std::vector<FileInfo> ListStartingWith(const std::string& folder, std::string_view start) = 0;
};

// What Storage::List() gives whose name begins with `start`.
inline std::vector<FileInfo> ListStartingWith(Storage& storage, const std::string& folder, std::string_view start) {
  auto* listing = dynamic_cast<NameListing*>(&storage);
  std::vector<FileInfo> files = listing != nullptr ? listing->ListStartingWith(folder, start) : storage.List(folder);
  std::erase_if(files, [&](const FileInfo& file) { return !FileNameOf(file.location).starts_with(start); });
  return files;
}

}  // namespace calve
