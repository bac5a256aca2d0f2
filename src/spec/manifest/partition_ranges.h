#pragma once

#include <optional>
#include <vector>

#include "spec/manifest.h"

namespace calve {

// The range of each partition field over the entries of a manifest, deleted ones too.
class PartitionRanges {
 public:
  explicit PartitionRanges(size_t fields) : ranges_(fields) {}

  void Include(const Partition& partition);

  // Nothing if other engines could not prune by them safely.
  std::optional<std::vector<PartitionSummary>> Summaries(const std::vector<Field>& partition_type) const;

 private:
  struct Range {
    bool has_null = false;
    bool has_nan = false;
    Value lower;
    Value upper;
  };
  std::vector<Range> ranges_;
};

}  // namespace calve
