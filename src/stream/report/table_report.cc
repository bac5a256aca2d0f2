#include "stream/report/table_report.h"

#include <algorithm>

#include "base/text.h"
#include "spec/ddl.h"
#include "table/commit/carried_progress.h"
#include "table/watermark.h"

namespace calve {

ResultRow TableFacts(const Table& table) {
  const TableMetadata& metadata = table.metadata();
  const std::vector<std::string> key = metadata.schema().IdentifierNames();
  const Snapshot* head = metadata.Head();
  const auto total = [&](std::string_view name) { return head != nullptr ? SummaryNumber(*head, name) : ResultRow(0); };
  const std::optional<Watermark> watermark = FindWatermark(metadata, head);
  return {{"table", table.Label()},
          {"uuid", metadata.uuid},
          {"format_version", metadata.format_version},
          {"location", metadata.location},
          {"metadata_location", table.version().metadata_location},
          {"updated_at", TimeText(metadata.last_updated_ms)},
          {"partitioning", DescribePartitioning(metadata.spec(), metadata.schema())},
          {"key", key},
          {"snapshot_id", head != nullptr ? ResultRow(head->id) : ResultRow()},
          {"snapshots", metadata.snapshots.size()},
          {"total_records", total("total-records")},
          {"data_files", total("total-data-files")},
          {"delete_files", total("total-delete-files")},
          {"total_bytes", total("total-files-size")},
          {"watermark", watermark ? ResultRow(watermark->TimeText()) : ResultRow()}};
}

Properties ReportedProperties(const TableMetadata& table) {
  Properties properties = Redacted(table.properties);
  std::erase_if(properties, [](const auto& entry) {
    return entry.first.starts_with(kProgressKey) || entry.first.starts_with(kWatermarkKey);
  });
  return properties;
}

std::vector<std::shared_ptr<const Snapshot>> SnapshotsInOrder(const TableMetadata& table) {
  auto snapshots = table.snapshots;
  std::ranges::stable_sort(snapshots, {}, [](const auto& s) { return std::pair(s->sequence_number, s->timestamp_ms); });
  return snapshots;
}

ResultRow HistoryRow(const TableMetadata& table, const Snapshot& snapshot) {
  std::vector<std::string> refs;
  for (const auto& [name, ref] : table.refs) {
    if (ref.snapshot_id == snapshot.id) refs.push_back(name);
  }
  return {{"snapshot_id", snapshot.id},
          {"parent_id", snapshot.parent_id ? ResultRow(*snapshot.parent_id) : ResultRow()},
          {"sequence_number", snapshot.sequence_number},
          {"committed_at", TimeText(snapshot.timestamp_ms)},
          {"operation", snapshot.operation ? ResultRow(ToString(*snapshot.operation)) : ResultRow()},
          {"added_records", SummaryNumber(snapshot, "added-records")},
          {"deleted_records", SummaryNumber(snapshot, "deleted-records")},
          {"total_records", SummaryNumber(snapshot, "total-records")},
          {"refs", refs},
          {"summary", Redacted(snapshot.summary)}};
}

ResultRow SummaryNumber(const Snapshot& snapshot, std::string_view key) {
  const std::optional<int64_t> number = ParseInteger(GetString(snapshot.summary, key));
  return number ? ResultRow(*number) : ResultRow();
}

}  // namespace calve
