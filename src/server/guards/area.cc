#include "server/guards/area.h"

#include <algorithm>
#include <filesystem>

#include "server/refusal.h"
#include "spec/properties.h"
#include "storage/local_storage.h"
#include "storage/location.h"

namespace calve {
namespace {

// Without "file:", an alias of a scheme, or slashes that mean nothing. Nothing for a relative path.
std::optional<std::string> PlainLocation(std::string_view location) {
  if (location.contains('\0')) return std::nullopt;
  std::string plain;
  if (const std::optional<RemoteLocation> remote = ParseRemoteLocation(location)) {
    plain = Format("{}://{}/{}", MainScheme(remote->scheme), remote->authority, remote->key);
  } else {
    for (const char c : LocalPath(location)) {
      if (c != '/' || !plain.ends_with('/')) plain += c;
    }
    if (!plain.starts_with('/')) return std::nullopt;
  }
  while (plain.ends_with('/')) plain.pop_back();
  return plain;
}

bool IsAtOrBelow(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

bool HasLinkBelow(std::string_view root, std::string_view path) {
  std::error_code ignored;
  for (; path.size() > root.size(); path = ParentOf(path)) {
    if (std::filesystem::is_symlink(path, ignored)) return true;
    if (path.rfind('/') == 0) break;
  }
  return false;
}

// A folder with the name of one of SQLite's passing files would stop its database.
bool TakesDatabaseName(std::string_view root, std::string_view path) {
  const std::string_view top = path.substr(0, path.find('/', root.size() + 1));
  std::error_code ignored;
  return (top.ends_with("-wal") || top.ends_with("-shm") || top.ends_with("-journal")) &&
         std::filesystem::is_regular_file(top.substr(0, top.rfind('-')), ignored);
}

}  // namespace

bool HasDotSegment(std::string_view path) {
  std::string slashed = Format("/{}/", path);
  std::ranges::replace(slashed, '\\', '/');  // As Azure does.
  return slashed.contains("/../") || slashed.contains("/./");
}

Warehouse::Warehouse(const std::vector<std::string>& roots) {
  for (const std::string& root : roots) {
    const std::string resolved = PlainLocation(LocationToRecord(root)).value_or("");
    roots_.push_back({.spelling = resolved, .resolved = resolved});
    if (const auto given = PlainLocation(root)) roots_.push_back({.spelling = *given, .resolved = resolved});
  }
  // The innermost first, so that a link which is itself given as a root is followed.
  std::ranges::sort(roots_, std::greater(), [](const Root& root) { return root.spelling.size(); });
}

const Warehouse::Root* Warehouse::RootOf(std::string_view plain) const {
  const auto root = std::ranges::find_if(roots_, [&](const Root& each) { return IsAtOrBelow(plain, each.spelling); });
  return root != roots_.end() ? &*root : nullptr;
}

std::optional<std::string> Warehouse::Resolve(std::string_view location) const {
  const std::optional<std::string> plain = PlainLocation(location);
  const Root* root = plain ? RootOf(*plain) : nullptr;
  if (root == nullptr || HasDotSegment(plain->substr(root->spelling.size()))) return std::nullopt;
  std::string resolved = root->resolved + plain->substr(root->spelling.size());
  if (IsRemote(location)) return resolved;
  if (HasLinkBelow(root->resolved, resolved) || TakesDatabaseName(root->resolved, resolved)) return std::nullopt;
  return resolved;
}

bool Warehouse::Claims(std::string_view location) const {
  const std::optional<std::string> plain = PlainLocation(location);
  return plain && RootOf(*plain) != nullptr;
}

bool Warehouse::IsRoot(std::string_view resolved) const {
  while (resolved.ends_with('/')) resolved.remove_suffix(1);
  return std::ranges::contains(roots_, resolved, &Root::resolved);
}

void Area::Add(std::string_view folder) {
  std::optional<std::string> resolved = warehouse_->Resolve(folder);
  if (resolved && !warehouse_->IsRoot(*resolved)) folders_.push_back(*std::move(resolved));
}

bool Area::Covers(std::string_view resolved_folder) const {
  const auto holds_it = [&](const std::string& folder) { return IsAtOrBelow(resolved_folder, folder); };
  return !warehouse_->IsRoot(resolved_folder) && (is_whole_ || std::ranges::any_of(folders_, holds_it));
}

bool Area::HasFolder(std::string_view location) const {
  const std::optional<std::string> resolved = warehouse_->Resolve(location);
  return resolved && Covers(*resolved);
}

bool Area::HasFile(std::string_view location) const {
  const std::optional<std::string> resolved = warehouse_->Resolve(location);
  return resolved && !warehouse_->IsRoot(*resolved) && Covers(ParentOf(*resolved));
}

void Area::RequireFolder(std::string_view what, std::string_view location) const {
  if (!HasFolder(location)) RefuseLocation(what, location, false);
}

void Area::RequireFile(std::string_view what, std::string_view location) const {
  if (!HasFile(location)) RefuseLocation(what, location, true);
}

void Area::RefuseLocation(std::string_view what, std::string_view location, bool is_file) const {
  const Area whole = Whole(warehouse_);
  std::string_view cause = "is outside the warehouse. The server's --allow-location admits other places";
  if (is_file ? whole.HasFile(location) : whole.HasFolder(location)) {
    cause = "is outside the folders of its table and its namespace";
  } else if (warehouse_->Claims(location)) {
    cause = "is outside the warehouse's folders, or is reached through .. or a symbolic link";
  }
  const std::string shown = Redacted({{"location", std::string(location)}}).at("location");
  RefuseWith(fault::kForbidden, "{} {} {}", what, shown, cause);
}

}  // namespace calve
