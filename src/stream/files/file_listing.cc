#include "stream/files/file_listing.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/error.h"
#include "storage/location.h"
#include "storage/name_listing.h"

namespace calve {
namespace {

bool HasWildcard(std::string_view text) { return text.find_first_of("*?[") != std::string_view::npos; }

bool IsHidden(std::string_view name) { return name.starts_with('.') || (name.starts_with('_') && !name.contains('=')); }

bool IsDraft(std::string_view name) {
  static constexpr auto kEndings = std::to_array<std::string_view>(
      {".tmp", ".temp", ".part", ".partial", ".crdownload", ".inprogress", "._COPYING_", ".swp", "~"});
  return name.starts_with("~$") || std::ranges::any_of(kEndings, [&](auto ending) { return name.ends_with(ending); });
}

class Lister {
 public:
  Lister(Storage& storage, const std::string& table_location)
      : storage_(storage), table_folder_(table_location.empty() ? "" : storage.Canonical(table_location)) {}

  // False if nothing has the name and it matches nothing.
  bool Add(const std::string& name) {
    if (const std::optional<FileInfo> info = storage_.Stat(name)) {
      AddEntry(*info);
      return true;
    }
    if (!HasWildcard(name)) return false;
    const std::string_view folder = ParentOf(std::string_view(name).substr(0, name.find_first_of("*?[")));
    std::vector<std::string> parts = Split(std::string_view(name).substr(folder.size()), '/');
    std::erase(parts, "");
    matched_ = false;
    searched_.clear();
    AddMatches(std::string(folder), parts);
    return matched_;
  }

  std::vector<ListedFile> Finish() { return std::move(files_); }

 private:
  void AddEntry(const FileInfo& info, bool is_in_folder = false) {
    matched_ = true;
    std::string location = storage_.Canonical(info.location);
    if (!seen_.insert(location).second) return;
    if (!info.is_folder) {
      files_.push_back({.info = info, .location = std::move(location), .is_in_folder = is_in_folder});
      return;
    }
    for (const FileInfo& entry : Entries(info.location)) {
      const std::string_view name = FileNameOf(entry.location);
      if (!IsHidden(name) && !IsDraft(name)) AddEntry(entry, true);
    }
  }

  void AddMatches(const std::string& folder, std::span<const std::string> parts) {
    const std::string& part = parts.front();
    const bool any_depth = part == "**";
    // Links can lead a search of any depth in circles.
    if (any_depth && !searched_.insert(Format("{}:{}", parts.size(), storage_.Canonical(folder))).second) return;
    if (any_depth && parts.size() > 1) AddMatches(folder, parts.subspan(1));
    for (const FileInfo& entry : Entries(folder, part.substr(0, part.find_first_of("*?[\\")))) {
      const std::string name(FileNameOf(entry.location));
      if ((IsHidden(name) && !IsHidden(part)) || (IsDraft(name) && !IsDraft(part))) continue;
      if (name != part && fnmatch(part.c_str(), name.c_str(), 0) != 0) continue;
      if (parts.size() == 1) {
        AddEntry(entry);
      } else if (entry.is_folder) {
        AddMatches(entry.location, any_depth ? parts : parts.subspan(1));
      }
    }
  }

  std::vector<FileInfo> Entries(const std::string& folder, std::string_view start = "") {
    std::vector<FileInfo> entries = ListStartingWith(storage_, folder, start);
    std::erase_if(entries, [&](const FileInfo& entry) {
      if (!entry.is_folder) return FileNameOf(entry.location).starts_with("catalog.db");
      return storage_.Canonical(entry.location) == table_folder_ ||
             (!IsRemote(entry.location) && storage_.Stat(JoinLocation(entry.location, "catalog.db")));
    });
    return entries;
  }

  Storage& storage_;
  std::string table_folder_;
  std::vector<ListedFile> files_;
  std::unordered_set<std::string> seen_;
  std::unordered_set<std::string> searched_;
  bool matched_ = false;
};

}  // namespace

std::vector<ListedFile> ListFiles(Storage& storage, const SourceOptions& options) {
  Lister lister(storage, options.table_location);
  for (const std::string& name : options.names) {
    if (lister.Add(name) || options.follow) continue;
    Fail(ErrorKind::kNotFound, "{} {}. With --follow, Calve waits for it",
         HasWildcard(name) ? "no file matches" : "there is no file or folder", name);
  }
  return lister.Finish();
}

}  // namespace calve
