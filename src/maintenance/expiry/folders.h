#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "spec/table_metadata.h"
#include "storage/storage.h"
#include "table/table.h"

namespace calve {

// Tells whether locations lie in any of some folders, however each is spelled.
class FolderSet {
 public:
  FolderSet(Storage& storage, const std::vector<std::string>& folders);

  bool Contains(std::string_view location);

 private:
  bool Covers(std::string_view plain_folder) const;
  std::string Resolved(const std::string& folder) const;

  Storage& storage_;
  std::vector<std::string> roots_;
  std::map<std::string, bool, std::less<>> known_;  // By parent folder.
};

// Where the table's writers put its files: its own folder, and those that its properties name.
std::vector<std::string> WriteFolders(const TableMetadata& table);

// Why the table's files may not be deleted, by its properties or by where it lies; empty if they may.
std::string WhyFilesMustStay(const Table& table);

}  // namespace calve
