#include "table/commit/manifest_tiers.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "storage/encryption/file_key.h"
#include "table/scan/whole_list.h"

namespace calve {

int64_t ManifestTargetSize(const TableMetadata& table) {
  return std::max<int64_t>(1, GetInteger(table.properties, "commit.manifest.target-size-bytes", int64_t{8} << 20));
}

bool CanRewrite(const ManifestFile& manifest, const TableMetadata& table) {
  const auto spec = std::ranges::find(table.specs, manifest.spec_id, &PartitionSpec::id);
  const auto is_unknown = [](const PartitionField& field) { return field.transform.kind == TransformKind::kUnknown; };
  const bool has_foreign_key = !manifest.key_metadata.empty() && !ParseFileKey(manifest.key_metadata);
  return !has_foreign_key && spec != table.specs.end() && std::ranges::none_of(spec->fields, is_unknown);
}

std::vector<std::vector<const ManifestFile*>> FullTiers(std::span<const ManifestFile* const> manifests,
                                                        const TableMetadata& table) {
  if (!GetBoolean(table.properties, "commit.manifest-merge.enabled", true)) return {};
  const int64_t fan_in = std::max<int64_t>(2, GetInteger(table.properties, "commit.manifest.min-count-to-merge", 16));
  const int64_t target_size = ManifestTargetSize(table);
  std::map<std::tuple<int32_t, ManifestContent, int>, std::vector<const ManifestFile*>> tiers;
  for (const ManifestFile* manifest : manifests) {
    if (manifest->length > target_size / 2 || !CanRewrite(*manifest, table)) continue;
    int tier = 0;
    for (int64_t files = ListedLiveFiles(*manifest).value_or(0); files >= fan_in; files /= fan_in) ++tier;
    tiers[{manifest->spec_id, manifest->content, tier}].push_back(manifest);
  }

  std::vector<std::vector<const ManifestFile*>> full;
  for (std::vector<const ManifestFile*>& tier : tiers | std::views::values) {
    if (std::ssize(tier) < fan_in) continue;
    // The oldest that fit one manifest, which bounds a commit's work on a table that has never been merged.
    auto first = tier.end();
    for (int64_t size = 0; first != tier.begin() && size + first[-1]->length <= target_size; --first) {
      size += first[-1]->length;
    }
    full.emplace_back(first, tier.end());
  }
  return full;
}

}  // namespace calve
