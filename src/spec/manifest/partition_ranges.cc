#include "spec/manifest/partition_ranges.h"

#include "spec/value_codec.h"

namespace calve {

void PartitionRanges::Include(const Partition& partition) {
  for (size_t i = 0; i < ranges_.size(); ++i) {
    const Value& value = partition[i];
    Range& range = ranges_[i];
    range.has_null |= IsNull(value);
    range.has_nan |= IsNaN(value);
    if (IsNull(value) || IsNaN(value)) continue;
    if (IsNull(range.lower) || std::is_lt(Compare(value, range.lower))) range.lower = value;
    if (std::is_gt(Compare(value, range.upper))) range.upper = value;
  }
}

std::optional<std::vector<PartitionSummary>> PartitionRanges::Summaries(
    const std::vector<Field>& partition_type) const {
  std::vector<PartitionSummary> summaries;
  for (size_t i = 0; i < ranges_.size(); ++i) {
    const Range& range = ranges_[i];
    const Type& type = partition_type[i].type;
    summaries.push_back({.contains_null = range.has_null, .contains_nan = range.has_nan});
    if (IsNull(range.lower)) continue;

    // Java orders UUIDs as signed halves. An absent bound would mean "all null", so the whole list must go.
    if (type.id == TypeId::kUuid) return std::nullopt;
    summaries.back().lower = ToBytes(type, range.lower);
    summaries.back().upper = ToBytes(type, range.upper);
  }
  return summaries;
}

}  // namespace calve
