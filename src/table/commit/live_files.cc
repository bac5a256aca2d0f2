#include "table/commit/live_files.h"

#include <algorithm>
#include <ranges>

#include "spec/metadata_columns.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

// Only whole numbers and strings are ruled out by bounds: engines disagree on the order of UUIDs, zeros and NaN.
bool SummaryMayHold(const PartitionSummary& summary, const Type& type, const Value& value) {
  if (IsNull(value)) return summary.contains_null;
  if (!std::holds_alternative<int64_t>(value) && type.id != TypeId::kString) return true;
  if (!summary.lower || !summary.upper) return true;
  return Compare(FromBytes(type, *summary.lower), value) <= 0 && Compare(value, FromBytes(type, *summary.upper)) <= 0;
}

}  // namespace

bool PartitionSet::Contains(const DataFile& file) const {
  const auto spec = specs_.find(file.spec_id);
  return spec != specs_.end() && spec->second.contains(PartitionKey(file.partition));
}

bool PartitionSet::MayHaveFilesIn(const ManifestFile& manifest, const TableMetadata& table) const {
  const auto spec = specs_.find(manifest.spec_id);
  if (spec == specs_.end()) return false;
  const std::vector<Field> fields = table.PartitionTypeOf(table.SpecById(manifest.spec_id));
  if (!manifest.partitions || manifest.partitions->size() != fields.size()) return true;
  return std::ranges::any_of(spec->second | std::views::values, [&](const Partition& partition) {
    for (size_t i = 0; i < std::min(fields.size(), partition.size()); ++i) {
      if (!SummaryMayHold((*manifest.partitions)[i], fields[i].type, partition[i])) return false;
    }
    return true;
  });
}

ManifestReadOptions WithoutColumnMetrics() { return {.metric_fields = std::vector{kDeletedPathColumnId}}; }

void ForEachLiveFile(const Attempt& attempt, const Snapshot* snapshot,
                     const std::function<bool(const ManifestFile&)>& wanted,
                     const std::function<void(ManifestEntry&)>& visit) {
  if (snapshot == nullptr) return;
  const auto visit_live = [&](ManifestEntry& entry) {
    if (entry.is_live()) visit(entry);
  };
  for (const ManifestFile& manifest : attempt.ManifestsOf(*snapshot)) {
    if (!wanted(manifest)) continue;
    attempt.ReadManifest(manifest, visit_live, WithoutColumnMetrics());
  }
}

}  // namespace calve
