#include "maintenance/orphans/orphans.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "maintenance/expiry/folders.h"
#include "maintenance/expiry/retention.h"
#include "maintenance/orphans/candidates.h"
#include "maintenance/orphans/claims.h"

namespace calve {
namespace {

constexpr Milliseconds kUsualOrphanAge = std::chrono::days(3);
constexpr int kMostListings = 3;

Milliseconds OrphanAge(const TableMetadata& table, const OrphanOptions& options) {
  constexpr std::string_view kKey = "calve.orphans.min-age-ms";
  const Milliseconds age =
      options.min_age.value_or(Milliseconds(FindAtLeast(table, kKey, 0).value_or(kUsualOrphanAge.count())));
  if (age.count() < 0) Fail(ErrorKind::kUsage, "the age of orphans cannot be negative");
  if (age < kShortestSafeOrphanAge && !options.force) {
    Fail(ErrorKind::kUsage,
         "{} is below 24 hours, so the files of a commit that is on its way could be deleted. If nothing is writing "
         "to the table, add --force",
         options.min_age ? "the age of orphans" : kKey);
  }
  return age;
}

// Files move from a checkpoint to a snapshot to an expiry record, so these are read in that order. The listing comes
// before the table, which is then at least as new as every file in it.
std::optional<std::vector<FileInfo>> ListAndClaim(Table& table, FileClaims& claims, const OrphanOptions& options) {
  claims.AddTable(table);
  for (int listings = 0; listings < kMostListings; ++listings) {
    claims.AddPendingCheckpoints(table);
    std::vector<FileInfo> listed = ListTableFolders(table, options.pace);
    table.Refresh();
    claims.AddTable(table);
    if (!claims.AddNeighbours(table, listed)) continue;
    claims.AddSources(table, listed);
    return listed;
  }
  return std::nullopt;
}

}  // namespace

OrphanResult RemoveOrphans(Table& table, const OrphanOptions& options) {
  table.Refresh();
  if (!table.exists()) return {};
  const int64_t cutoff_ms = table.runtime().clock->WallMillis() - OrphanAge(table.metadata(), options).count();
  if (std::string why = WhyFilesMustStay(table); !why.empty()) return {.skipped = std::move(why)};
  const std::shared_ptr<Storage> storage = table.version().storage;
  const std::string& asked = options.location;
  if (!asked.empty() && !FolderSet(*storage, {table.location()}).Contains(JoinLocation(asked, "any"))) {
    Fail(ErrorKind::kUsage, "{} is not in the folder of {}, which is {}", Quote(asked), table.Label(),
         table.location());
  }

  FileClaims claims(options.pace);
  std::optional<std::vector<FileInfo>> listed = ListAndClaim(table, claims, options);
  if (!listed) return {.skipped = "its metadata files change too fast to tell whether another table shares its folder"};

  // A claim to a link is one to the file behind it.
  std::unordered_set<uint64_t> identities;
  for (const FileInfo& file : *listed) {
    if (file.identity != 0 && claims.Has(file.location)) identities.insert(file.identity);
  }
  FolderSet wanted(*storage, {asked.empty() ? table.location() : asked});
  OrphanResult result;
  for (FileInfo& file : *listed) {
    if (file.modified_ns / 1'000'000 > cutoff_ms || claims.Has(file.location) || identities.contains(file.identity)) {
      continue;
    }
    if (wanted.Contains(file.location) && MayBeWritersFile(table, file)) result.orphans.push_back(std::move(file));
  }
  if (result.orphans.empty()) return result;

  // All that took time, in which an old file may have been registered or a stalled commit may have landed.
  claims.AddPendingCheckpoints(table);
  table.Refresh();
  claims.AddTable(table);
  std::erase_if(result.orphans, [&](const FileInfo& file) { return claims.Has(file.location); });
  std::vector<std::string> locations;
  for (const FileInfo& file : result.orphans) {
    result.bytes += file.size;
    locations.push_back(file.location);
  }
  if (!options.dry_run) storage->Delete(locations);
  return result;
}

}  // namespace calve
