#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"

// Finding and reading a table's metadata files.
namespace calve {

inline constexpr std::string_view kMetadataFolder = "metadata";
inline constexpr std::string_view kVersionHintFile = "version-hint.text";

// ".metadata.json", or the ending by which other engines know gzip.
std::string_view MetadataSuffix(bool gzip);

// The N of "vN.metadata.json" or "N-<uuid>.metadata.json", plain or gzip.
std::optional<int64_t> VersionOfMetadataFile(std::string_view location);

struct VersionFile {
  int64_t version = 0;
  std::string location;
};

// The files "vN" of a metadata folder, oldest first.
std::vector<VersionFile> ListVersionFiles(Storage& storage, const std::string& folder);

// The file "vN" under any of its endings.
std::optional<VersionFile> FindVersionFile(Storage& storage, const std::string& folder, int64_t version);

// The last of the unbroken run of versions that begins at `start`.
VersionFile ProbeUpward(Storage& storage, const std::string& folder, VersionFile start);

// The highest "vN", even where the hint is stale or old versions have been deleted.
std::optional<VersionFile> FindHighestVersionFile(Storage& storage, const std::string& folder);

TableVersion ReadTableVersion(const std::shared_ptr<Storage>& storage, const std::string& metadata_location);

}  // namespace calve
