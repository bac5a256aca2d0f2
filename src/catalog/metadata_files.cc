#include "catalog/metadata_files.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/error.h"
#include "base/log.h"
#include "storage/location.h"
#include "storage/name_listing.h"

namespace calve {
namespace {

// The longer of two that end alike comes first.
constexpr auto kMetadataSuffixes =
    std::to_array<std::string_view>({".gz.metadata.json", ".metadata.json", ".metadata.json.gz"});

std::optional<std::string> FindWithAnySuffix(Storage& storage, const std::string& folder, std::string_view stem) {
  if (IsRemote(folder)) {  // One request for all three.
    for (FileInfo& file : ListStartingWith(storage, folder, Format("{}.", stem))) {
      const std::string_view suffix = FileNameOf(file.location).substr(stem.size());
      if (std::ranges::contains(kMetadataSuffixes, suffix)) return std::move(file.location);
    }
    return std::nullopt;
  }
  for (const std::string_view suffix : kMetadataSuffixes) {
    std::string location = JoinLocation(folder, Format("{}{}", stem, suffix));
    if (storage.Stat(location)) return location;
  }
  return std::nullopt;
}

// Empty if there is none. Java deletes the hint before it writes the next, so it may vanish at any moment.
std::string ReadVersionHint(Storage& storage, const std::string& folder) {
  const std::string location = JoinLocation(folder, kVersionHintFile);
  const std::optional<FileInfo> info = storage.Stat(location);
  if (!info || info->size > 255) return {};
  try {
    return std::string(Trim(storage.ReadFile({.location = location})));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    return {};
  }
}

// Some writers put a file's name, or its stem, in the hint.
std::optional<std::string> FindNamedByHint(Storage& storage, const std::string& folder) {
  const std::string hint = ReadVersionHint(storage, folder);
  if (hint.empty() || hint.contains('/') || hint.contains('\0')) return std::nullopt;
  if (hint.contains(".metadata.json") && storage.Stat(JoinLocation(folder, hint))) return JoinLocation(folder, hint);
  return FindWithAnySuffix(storage, folder, hint);
}

// Without its catalog, the current version of such a table can only be inferred.
std::optional<TableVersion> LoadHighestCatalogFile(const std::shared_ptr<Storage>& storage, const std::string& folder) {
  std::vector<FileInfo> files = storage->List(folder);
  std::erase_if(files, [](const FileInfo& file) { return !VersionOfMetadataFile(file.location); });
  if (files.empty()) return std::nullopt;
  const auto version_of = [](const FileInfo& file) { return VersionOfMetadataFile(file.location); };
  const FileInfo highest =
      std::ranges::max(files, {}, [&](const FileInfo& file) { return std::pair(version_of(file), file.modified_ns); });
  TableVersion table = ReadTableVersion(storage, highest.location);

  const FileInfo newest = std::ranges::max(files, {}, &FileInfo::modified_ns);
  if (newest.location != highest.location &&
      ReadTableVersion(storage, newest.location).metadata->uuid != table.metadata->uuid) {
    Fail(ErrorKind::kInvalid,
         "{} holds more than one table. Give the table's name, or a metadata file such as {} or {}", folder,
         newest.location, highest.location);
  }
  if (std::ranges::count(files, version_of(highest), version_of) > 1) {
    Log(LogLevel::kWarning, Format("several metadata files have the highest version; reading the newest, {}. Only the "
                                   "catalog knows which was committed",
                                   highest.location));
  }
  return table;
}

}  // namespace

std::string_view MetadataSuffix(bool gzip) { return kMetadataSuffixes[gzip ? 0 : 1]; }

std::optional<int64_t> VersionOfMetadataFile(std::string_view location) {
  std::string_view name = FileNameOf(location);
  const auto* suffix = std::ranges::find_if(kMetadataSuffixes, [&](auto ending) { return name.ends_with(ending); });
  if (suffix == kMetadataSuffixes.end()) return std::nullopt;
  name.remove_suffix(suffix->size());
  // A bare UUID, which is a draft of Java's, may begin with digits too.
  constexpr size_t kUuidLength = 36;
  if (name.size() == kUuidLength) return std::nullopt;
  const std::optional<int64_t> version =
      ParseInteger(name.starts_with('v') ? name.substr(1) : name.substr(0, name.find('-')));
  if (!version || *version < 0 || *version > std::numeric_limits<int32_t>::max()) return std::nullopt;
  return version;
}

std::vector<VersionFile> ListVersionFiles(Storage& storage, const std::string& folder) {
  std::vector<VersionFile> files;
  for (FileInfo& file : ListStartingWith(storage, folder, "v")) {
    if (file.is_folder) continue;
    if (const auto version = VersionOfMetadataFile(file.location)) {
      files.push_back({.version = *version, .location = std::move(file.location)});
    }
  }
  std::ranges::sort(files, {}, &VersionFile::version);
  return files;
}

std::optional<VersionFile> FindVersionFile(Storage& storage, const std::string& folder, int64_t version) {
  std::optional<std::string> location = FindWithAnySuffix(storage, folder, Format("v{}", version));
  if (!location) return std::nullopt;
  return VersionFile{.version = version, .location = *std::move(location)};
}

VersionFile ProbeUpward(Storage& storage, const std::string& folder, VersionFile start) {
  while (auto next = FindVersionFile(storage, folder, start.version + 1)) start = *std::move(next);
  return start;
}

std::optional<VersionFile> FindHighestVersionFile(Storage& storage, const std::string& folder) {
  const std::vector<VersionFile> listed = ListVersionFiles(storage, folder);
  // A remote store answers for a thousand names at once, far more than a table keeps that deletes old versions.
  if (IsRemote(folder)) return listed.empty() ? std::nullopt : std::optional(listed.back());
  // On a disk, a listing can miss files that are made while it runs; the hint and the probe find those.
  const int64_t hinted = ParseInteger(ReadVersionHint(storage, folder)).value_or(0);
  std::optional<VersionFile> start;
  if (hinted < std::numeric_limits<int32_t>::max()) start = FindVersionFile(storage, folder, hinted);
  if (!listed.empty() && (!start || start->version < listed.back().version)) start = listed.back();
  if (!start) return std::nullopt;
  VersionFile found = ProbeUpward(storage, folder, *std::move(start));
  if (!listed.empty() && found.version == listed.back().version) return found;
  // Where old versions are deleted, one that is new since the listing may be a slow writer's, far behind the table.
  std::vector<VersionFile> now = ListVersionFiles(storage, folder);
  return !now.empty() && now.back().version > found.version ? std::move(now.back()) : std::move(found);
}

TableVersion ReadTableVersion(const std::shared_ptr<Storage>& storage, const std::string& metadata_location) {
  const std::string bytes = storage->ReadFile({.location = metadata_location});
  return {.metadata_location = metadata_location,
          .metadata = std::make_shared<const TableMetadata>(ParseTableMetadata(bytes, metadata_location)),
          .storage = storage};
}

TableVersion LoadFromPath(const std::shared_ptr<Storage>& storage, const std::string& path) {
  const std::optional<FileInfo> info = storage->Stat(path);
  if (!info) Fail(ErrorKind::kNotFound, "there is no table at {}: no such file or folder", Quote(path));
  if (!info->is_folder) return ReadTableVersion(storage, path);

  std::string folder = JoinLocation(path, kMetadataFolder);
  if (!storage->Stat(folder)) folder = path;
  if (const auto named = FindNamedByHint(*storage, folder)) return ReadTableVersion(storage, *named);
  if (const auto file = FindHighestVersionFile(*storage, folder)) return ReadTableVersion(storage, file->location);
  if (auto table = LoadHighestCatalogFile(storage, folder)) return *std::move(table);
  Fail(ErrorKind::kNotFound, "there is no table at {}: it holds no metadata/*.metadata.json", Quote(path));
}

}  // namespace calve
