#include "table/scan/time_travel.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/iso8601.h"

namespace calve {
namespace {

std::string MomentText(int64_t millis) {
  return FormatTimestampMicros(std::clamp(millis, INT64_MIN / 1000, INT64_MAX / 1000) * 1000) + "+00:00";
}

// The snapshot log, unlike the snapshots' own times, knows of rollbacks and of when a staged snapshot was published.
const Snapshot& SnapshotAsOf(const Table& table, int64_t millis) {
  const TableMetadata& metadata = table.metadata();
  const SnapshotLogEntry* oldest = nullptr;
  for (const SnapshotLogEntry& entry : std::views::reverse(metadata.snapshot_log)) {
    const Snapshot* snapshot = metadata.FindSnapshot(entry.snapshot_id);
    if (snapshot != nullptr) oldest = &entry;
    if (entry.timestamp_ms > millis) continue;
    if (snapshot != nullptr) return *snapshot;
    break;
  }
  Fail(ErrorKind::kNotFound, "{} has no snapshot as of {}{}", table.Label(), MomentText(millis),
       oldest == nullptr ? "" : ". The history that it keeps starts at " + MomentText(oldest->timestamp_ms));
}

const Snapshot& SnapshotById(const Table& table, SnapshotId id) {
  const Snapshot* snapshot = table.metadata().FindSnapshot(id);
  if (snapshot == nullptr) {
    Fail(ErrorKind::kNotFound, "{} has no snapshot {}. It may have expired: `calve history` lists those that are kept",
         table.Label(), id);
  }
  return *snapshot;
}

ChosenSnapshot WithOwnSchema(const TableMetadata& metadata, const Snapshot& snapshot) {
  return {.snapshot = &snapshot,
          .schema = &metadata.SchemaById(snapshot.schema_id.value_or(metadata.current_schema_id))};
}

}  // namespace

ChosenSnapshot ChooseSnapshot(const Table& table, const SnapshotChoice& choice) {
  const TableMetadata& metadata = table.metadata();
  if ((choice.snapshot_id && (choice.ref || choice.as_of_ms)) || (choice.ref && choice.as_of_ms)) {
    Fail(ErrorKind::kUsage, "give only one of --snapshot, --ref and --as-of");
  }
  if (choice.snapshot_id) return WithOwnSchema(metadata, SnapshotById(table, *choice.snapshot_id));
  if (choice.as_of_ms) return WithOwnSchema(metadata, SnapshotAsOf(table, *choice.as_of_ms));

  const std::string name = choice.ref.value_or(std::string(kMainBranch));
  const auto ref = metadata.refs.find(name);
  if (ref != metadata.refs.end()) {
    const Snapshot& head = SnapshotById(table, ref->second.snapshot_id);
    if (ref->second.is_tag) return WithOwnSchema(metadata, head);
    return {.snapshot = &head, .schema = &metadata.schema()};
  }
  if (name == kMainBranch) return {.schema = &metadata.schema()};
  std::vector<std::string> names;
  for (const std::string& known : std::views::keys(metadata.refs)) names.push_back(Quote(known));
  Fail(ErrorKind::kNotFound, "{} has no branch or tag {}. It has: {}", table.Label(), Quote(name),
       names.empty() ? "none" : Join(names, ", "));
}

}  // namespace calve
