#include "maintenance/expiry/folders.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "maintenance/expiry/retention.h"

namespace calve {
namespace {

// Without "file:", aliases of a scheme or doubled slashes, and ending in a slash. Empty if it could lead anywhere.
std::string PlainFolder(std::string_view folder) {
  if (folder.empty()) return {};
  std::string plain;
  if (folder.starts_with("file://localhost/")) {
    folder.remove_prefix(std::string_view("file://localhost").size());
  } else if (folder.starts_with("file:")) {
    folder.remove_prefix(std::string_view("file:").size());
  } else if (folder.starts_with("s3a:") || folder.starts_with("s3n:")) {
    plain = "s3";
    folder.remove_prefix(3);
  }
  for (const char c : folder) {
    if (c != '/' || !plain.ends_with('/')) plain += c;
  }
  if (!plain.ends_with('/')) plain += '/';
  return plain.contains("/../") || plain.starts_with("../") ? std::string() : plain;
}

}  // namespace

FolderSet::FolderSet(Storage& storage, const std::vector<std::string>& folders) : storage_(storage) {
  for (const std::string& folder : folders) {
    if (folder.empty()) continue;
    roots_.push_back(PlainFolder(folder));
    roots_.push_back(Resolved(folder));
  }
  std::erase(roots_, "");
}

bool FolderSet::Contains(std::string_view location) {
  const std::string_view parent = ParentOf(location);
  if (const auto found = known_.find(parent); found != known_.end()) return found->second;
  const std::string folder(parent);
  return known_[folder] = !folder.empty() && (Covers(PlainFolder(folder)) || Covers(Resolved(folder)));
}

bool FolderSet::Covers(std::string_view plain_folder) const {
  return std::ranges::any_of(roots_, [&](const std::string& root) { return plain_folder.starts_with(root); });
}

std::string FolderSet::Resolved(const std::string& folder) const {
  try {
    return PlainFolder(storage_.Canonical(folder));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return {};  // It is in another store.
  }
}

std::vector<std::string> WriteFolders(const TableMetadata& table) {
  std::vector<std::string> folders = {table.location};
  for (const char* key :
       {"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"}) {
    if (std::string folder = GetString(table.properties, key); !folder.empty()) folders.push_back(std::move(folder));
  }
  return folders;
}

std::string WhyFilesMustStay(const Table& table) {
  if (std::string why = WhyNoGarbageCollection(table.metadata()); !why.empty()) return why;
  const std::string& metadata_file = table.version().metadata_location;
  if (FolderSet(table.storage(), WriteFolders(table.metadata())).Contains(metadata_file)) return {};
  return Format("its metadata lies outside its folder, {}, so it may be a copy of a table that uses those files",
                table.location());
}

}  // namespace calve
