#include "table/scan/whole_list.h"

#include "base/error.h"
#include "table/snapshot_files.h"

namespace calve {
namespace {

// No writer starts a second block before the first holds this many.
constexpr size_t kFewestManifestsInFullBlock = 16;

// Whether the summary counts both more files and more rows than the list has, of data or of deletes.
bool FallsShortOfSummary(const Snapshot& snapshot, const std::vector<ManifestFile>& manifests) {
  const auto total = [&](std::string_view key) {
    return Int128{ParseInteger(GetString(snapshot.summary, key)).value_or(0)};
  };
  for (const bool data : {true, false}) {
    Int128 files = total(data ? "total-data-files" : "total-delete-files");
    Int128 rows = data ? total("total-records") : total("total-position-deletes") + total("total-equality-deletes");
    for (const ManifestFile& manifest : manifests) {
      if ((manifest.content == ManifestContent::kData) != data) continue;
      files -= ListedLiveFiles(manifest).value_or(INT64_MAX);
      rows -= Int128{manifest.added_rows.value_or(0)} + manifest.existing_rows.value_or(0);
    }
    if (files > 0 && rows > 0) return true;
  }
  return false;
}

// Writers let totals drift, and each snapshot then inherits the error. That must not make a sound table unreadable.
bool TotalsHaveDrifted(const Table& table, const Snapshot& snapshot, size_t manifests) {
  if (manifests != 0 && manifests < kFewestManifestsInFullBlock) return true;
  const Snapshot* parent = table.metadata().ParentOf(snapshot);
  try {
    return parent != nullptr &&
           FallsShortOfSummary(*parent, LoadManifestList(table.storage(), table.metadata(), *parent));
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::optional<int64_t> ListedLiveFiles(const ManifestFile& manifest) {
  if (!manifest.added_files || !manifest.existing_files) return std::nullopt;
  return int64_t{*manifest.added_files} + *manifest.existing_files;
}

void RequireListedFiles(const ManifestFile& manifest, int64_t live) {
  const int64_t listed = ListedLiveFiles(manifest).value_or(0);
  if (live >= listed) return;
  Fail(ErrorKind::kInvalid, "cannot read manifest {}: it holds {}, but the manifest list says {}", manifest.location,
       Plural(live, "live file"), FormatCount(listed));
}

std::vector<ManifestFile> LoadWholeManifestList(const Table& table, const Snapshot& snapshot) {
  std::vector<ManifestFile> manifests = LoadManifestList(table.storage(), table.metadata(), snapshot);
  if (FallsShortOfSummary(snapshot, manifests) && !TotalsHaveDrifted(table, snapshot, manifests.size())) {
    Fail(ErrorKind::kInvalid,
         "cannot read manifest list {}: it is cut short, with fewer files than snapshot {} records",
         snapshot.manifest_list, snapshot.id);
  }
  return manifests;
}

}  // namespace calve
