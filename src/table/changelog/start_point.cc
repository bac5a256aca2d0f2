#include "table/changelog/start_point.h"

namespace calve {

std::optional<SnapshotId> StartBefore(const Snapshot* first) {
  if (first == nullptr) return std::nullopt;
  if (first->parent_id) return first->parent_id;
  // PyIceberg's expiry clears the parent's id.
  const int64_t added = GetInteger(first->summary, "added-records", 0);
  const bool had_parent = GetInteger(first->summary, "total-records", added) > added ||
                          GetInteger(first->summary, "deleted-data-files", 0) > 0;
  return had_parent ? std::optional<SnapshotId>(0) : std::nullopt;
}

std::optional<SnapshotId> StartAtTime(const TableMetadata& table, const Snapshot* head, int64_t time_ms) {
  const Snapshot* at = head;
  for (size_t left = table.snapshots.size(); at != nullptr && at->timestamp_ms >= time_ms && left > 0; --left) {
    const Snapshot* parent = table.ParentOf(*at);
    if (parent == nullptr) return StartBefore(at);
    at = parent;
  }
  return at != nullptr ? std::optional(at->id) : std::nullopt;
}

}  // namespace calve
