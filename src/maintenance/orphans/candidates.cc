#include "maintenance/orphans/candidates.h"

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <utility>

#include "maintenance/expiry/folders.h"
#include "table/commit/expiry_records.h"
#include "table/locations.h"

namespace calve {
namespace {

constexpr auto kWritersEndings = std::to_array<std::string_view>({".parquet", ".orc", ".avro", ".puffin", ".stats"});
constexpr auto kSignsOfATable = std::to_array<std::string_view>({"metadata", "_calve", "_delta_log", ".hoodie"});

bool IsLink(Storage& storage, const std::string& location) {
  return storage.Canonical(location) !=
         JoinLocation(storage.Canonical(std::string(ParentOf(location))), FileNameOf(location));
}

// A partition's folder has its field's name, which may start with either sign.
bool IsHiddenEntry(const FileInfo& entry) {
  const std::string_view name = FileNameOf(entry.location);
  return (name.starts_with('_') || name.starts_with('.')) && !(entry.is_folder && name.contains('='));
}

// That of a partition, or a level of the hash that write.object-storage.enabled adds.
bool IsWritersFolder(std::string_view name) {
  return name.contains('=') || name.find_first_not_of("01") == std::string_view::npos;
}

std::string WithoutEndSlashes(std::string folder) {
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  return folder;
}

class FolderLister {
 public:
  FolderLister(Storage& storage, const std::function<void()>& pace) : storage_(storage), pace_(pace) {}

  void Leave(const std::string& folder) { seen_.insert(storage_.Canonical(folder)); }

  // From now on, not only those that a writer of data files makes.
  void EnterAllSubfolders() { enters_all_ = true; }

  void Enter(const std::string& folder, bool holds_our_metadata = false) {
    if (pace_) pace_();
    // Metadata files show who else is here, so their folder is listed wherever it leads.
    if ((!holds_our_metadata && IsLink(storage_, folder)) || !seen_.insert(storage_.Canonical(folder)).second) return;
    std::vector<FileInfo> entries = storage_.List(folder);
    const auto shows_a_table = [&](const FileInfo& entry) {
      if (!entry.is_folder) return IsMetadataJson(entry.location);
      return std::ranges::contains(kSignsOfATable, FileNameOf(entry.location));
    };
    if (!holds_our_metadata && std::ranges::any_of(entries, shows_a_table)) return;
    for (FileInfo& entry : entries) {
      if (IsHiddenEntry(entry)) continue;
      if (!entry.is_folder) {
        files_.push_back(std::move(entry));
      } else if (!holds_our_metadata && (enters_all_ || IsWritersFolder(FileNameOf(entry.location)))) {
        Enter(entry.location);
      }
    }
  }

  std::vector<FileInfo> Finish() { return std::move(files_); }

 private:
  Storage& storage_;
  const std::function<void()>& pace_;
  bool enters_all_ = false;
  std::set<std::string> seen_;
  std::vector<FileInfo> files_;
};

}  // namespace

bool IsMetadataJson(std::string_view location) {
  return location.ends_with(".metadata.json") || location.ends_with(".metadata.json.gz");
}

std::vector<FileInfo> ListTableFolders(const Table& table, const std::function<void()>& pace) {
  const TableMetadata& metadata = table.metadata();
  FolderLister lister(table.storage(), pace);
  FolderSet own(table.storage(), {metadata.location});
  // A folder outside the table's may be shared with any number of others.
  const auto enter_if_own = [&](std::string_view key, bool holds_our_metadata) {
    const std::string folder = WithoutEndSlashes(GetString(metadata.properties, key));
    if (!folder.empty() && own.Contains(folder)) lister.Enter(folder, holds_our_metadata);
  };
  lister.Enter(JoinLocation(metadata.location, "metadata"), true);
  enter_if_own("write.metadata.path", true);
  // Older writers spell the hash in other ways.
  if (GetBoolean(metadata.properties, "write.object-storage.enabled", false)) lister.EnterAllSubfolders();
  lister.Enter(JoinLocation(metadata.location, "data"));
  enter_if_own("write.data.path", false);
  if (!metadata.uuid.empty()) {
    lister.Leave(JoinLocation(PrivateFolder(metadata), kPendingFolder));
    lister.Leave(JoinLocation(PrivateFolder(metadata), kExpiryRecordFolder));
    lister.EnterAllSubfolders();
    lister.Enter(PrivateFolder(metadata));
  }
  return lister.Finish();
}

bool MayBeWritersFile(const Table& table, const FileInfo& file) {
  const auto has_ending = [&](std::string_view ending) { return file.location.ends_with(ending); };
  const bool is_of_our_kinds = IsMetadataJson(file.location) || std::ranges::any_of(kWritersEndings, has_ending) ||
                               file.location.starts_with(PrivateFolder(table.metadata()));
  return is_of_our_kinds && !IsLink(table.storage(), file.location);
}

}  // namespace calve
