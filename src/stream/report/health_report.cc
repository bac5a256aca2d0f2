#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "maintenance/check/health.h"
#include "maintenance/expiry/retention.h"
#include "stream/progress/ledger.h"
#include "stream/report/table_report.h"
#include "stream/table_source/table_positions.h"
#include "table/commit/upkeep_property.h"
#include "table/consumers.h"

namespace calve {
namespace {

std::string OnePositionInWords(const FilePosition& position) {
  if (IsTableSource(position.location) && !position.cursor.empty()) return DescribeTablePosition(position);
  if (position.location.starts_with("flink:")) return Format("checkpoint {} of {}", position.cursor, position.location);
  return Format("line {} of {}", FormatCount(position.lines), position.location);
}

std::string PositionInWords(Storage& storage, const StreamProgress& stream) {
  std::vector<std::string> parts;
  const FilePositions files = Ledger().All(storage, stream);
  if (files.size() == 1) {
    parts.push_back(OnePositionInWords(files.begin()->second));
  } else if (!files.empty()) {
    parts.push_back(Plural(std::ssize(files), "source"));
  }
  for (const auto& [topic, position] : stream.topics) parts.push_back(Format("{} at {}", topic, OffsetsText(position)));
  return Join(parts, "; ");
}

}  // namespace

ResultRow HealthFacts(const Table& table) {
  const TableHealth health = MeasureHealth(table);
  return {{"upkeep", IsUpkeepEnabled(table.metadata())},
          {"small_files", health.small_files},
          {"position_deletes", health.position_deletes},
          {"equality_deletes", health.equality_deletes},
          {"delete_ratio", std::round(health.delete_ratio() * 1e4) / 1e4},
          {"manifests", health.manifests},
          {"manifest_bytes", health.manifest_bytes},
          {"metadata_file_bytes", health.metadata_file_bytes}};
}

ResultRow StreamSummaries(const Table& table) {
  ResultRow rows = ResultRow::array();
  for (const auto& [name, stream] : ReadProgress(table.metadata())) {
    rows.push_back({{"stream", name},
                    {"records", stream.records},
                    {"committed_at", TimeText(stream.committed_ms)},
                    {"position", PositionInWords(table.storage(), stream)},
                    {"doubt", stream.doubt.empty() ? ResultRow() : ResultRow(stream.doubt)}});
  }
  return rows;
}

ResultRow ConsumerSummaries(const Table& table) {
  const TableMetadata& metadata = table.metadata();
  ResultRow rows = ResultRow::array();
  std::optional<RetentionPlan> plan;
  for (const auto& [tag, ref] : metadata.refs) {
    if (!ref.is_tag || !tag.starts_with(kConsumerTagPrefix)) continue;
    if (!plan) plan = PlanRetention(metadata, {}, table.runtime().clock->WallMillis());
    const std::string name(ConsumerOfTag(tag));
    const Snapshot& at = *metadata.FindSnapshot(ref.snapshot_id);
    const SequenceNumber newest = metadata.Head() != nullptr ? metadata.Head()->sequence_number : 0;
    rows.push_back(
        {{"consumer", name},
         {"snapshot_id", at.id},
         {"committed_at", TimeText(at.timestamp_ms)},
         {"commits_behind",
          metadata.format_version > 1 ? ResultRow(std::max<int64_t>(newest - at.sequence_number, 0)) : ResultRow()},
         {"stale", std::ranges::contains(plan->stale_consumers, name, &StaleConsumer::name)}});
  }
  return rows;
}

}  // namespace calve
