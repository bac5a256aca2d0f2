// How SnapshotBuilder puts together the manifests that it inherits.
#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "table/commit/manifest_tiers.h"
#include "table/commit/snapshot_builder.h"
#include "table/commit/table_memory.h"
#include "table/scan/whole_list.h"

namespace calve {

void SnapshotBuilder::Repack(std::span<const ManifestFile> old, std::span<const ManifestEntry> entries) {
  Assert(!old.empty(), "there are manifests to repack");
  const TableMetadata& table = attempt_.metadata();
  const int64_t target_size = ManifestTargetSize(table);
  std::vector<ManifestFile> packed;
  for (auto next = entries.begin(); next != entries.end();) {
    ManifestWriter writer(table, old.front().spec_id, old.front().content, id_);
    do {
      Assert(next->status == EntryStatus::kExisting, "repacking adds and removes nothing");
      writer.Add(*next);
    } while (++next != entries.end() && writer.size() < target_size);
    packed.push_back(Store(writer));
  }
  std::set<std::string> locations;
  for (const ManifestFile& manifest : old) locations.insert(manifest.location);
  Substitute(locations, std::move(packed));
}

// The new manifests take the place of the oldest of the old.
void SnapshotBuilder::Substitute(const std::set<std::string>& old, std::vector<ManifestFile> manifests) {
  const auto is_old = [&](const ManifestFile& manifest) { return old.contains(manifest.location); };
  const auto place = std::ranges::find_if(std::views::reverse(inherited_), is_old).base();
  inherited_.insert(place, std::make_move_iterator(manifests.begin()), std::make_move_iterator(manifests.end()));
  const size_t erased = std::erase_if(inherited_, is_old);
  Assert(erased >= old.size(), "the snapshot inherits the manifests that it replaces");
  replaced_ += erased;
}

// What this snapshot wrote stays apart, so its added and deleted entries are found without reading any merged manifest.
void SnapshotBuilder::MergeTiers() {
  std::vector<const ManifestFile*> candidates;
  for (const ManifestFile& manifest : inherited_) {
    if (manifest.added_snapshot_id != id_ && !attempt_.table().memory()->IsUnmergeable(manifest.location)) {
      candidates.push_back(&manifest);
    }
  }
  std::vector<std::pair<std::set<std::string>, ManifestFile>> merges;
  for (const std::vector<const ManifestFile*>& tier : FullTiers(candidates, attempt_.metadata())) {
    std::optional<ManifestFile> merged = Merge(tier);
    if (!merged) continue;
    std::set<std::string>& locations = merges.emplace_back(std::set<std::string>(), *std::move(merged)).first;
    for (const ManifestFile* manifest : tier) locations.insert(manifest->location);
  }
  for (auto& [locations, merged] : merges) Substitute(locations, {std::move(merged)});
}

// A damaged manifest is no reason to refuse new rows, so it only stays as it is.
std::optional<ManifestFile> SnapshotBuilder::Merge(std::span<const ManifestFile* const> tier) {
  const ManifestFile* at = tier.front();
  std::optional<ManifestWriter> writer;
  try {
    writer.emplace(attempt_.metadata(), at->spec_id, at->content, id_);
    for (const ManifestFile* manifest : std::views::reverse(tier)) {
      at = manifest;
      int64_t live = 0;
      attempt_.ReadManifest(*manifest, [&](ManifestEntry& entry) {
        if (!entry.is_live()) return;
        entry.status = EntryStatus::kExisting;
        writer->Add(entry);
        ++live;
      });
      RequireListedFiles(*manifest, live);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid && error.kind() != ErrorKind::kNotFound) throw;
    if (attempt_.table().memory()->MarkUnmergeable(at->location)) {
      Log(LogLevel::kWarning, Format("cannot merge the manifest {}: {}", at->location, error.what()));
    }
    return std::nullopt;
  }
  return Store(*writer);
}

}  // namespace calve
