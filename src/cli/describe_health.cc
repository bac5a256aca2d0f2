#include "cli/describe_health.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/log.h"
#include "data/output/text_table.h"
#include "maintenance/check/health.h"
#include "maintenance/expiry/retention.h"
#include "maintenance/policy.h"
#include "stream/progress/ledger.h"
#include "stream/table_source/table_positions.h"
#include "table/consumers.h"

namespace calve {
namespace {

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

}  // namespace

ResultRow DescribeHealth(const Table& table) {
  ResultRow described = {
      {"health", ResultRow::object()}, {"streams", ResultRow::array()}, {"consumers", ResultRow::array()}};
  const auto fill = [&](const char* part, ResultRow (*describe)(const Table&)) {
    try {
      described[part] = describe(table);
    } catch (const Error& error) {
      Log(LogLevel::kWarning, Printable(Format("cannot show the table's {}: {}. Run `calve check {}`", part,
                                               error.what(), ShellWord(table.Label()))));
    }
  };
  fill("health", HealthFacts);
  fill("streams", StreamSummaries);
  fill("consumers", ConsumerSummaries);
  return described;
}

void PrintHealth(const ResultRow& described) {
  if (!described["health"].empty()) Print("\n");
  for (const auto& [name, value] : described["health"].items()) Print(Format("{:<21}{}\n", name, CellText(value)));
  const auto print_rows = [&](const char* part, const std::vector<std::string>& columns) {
    if (described[part].empty()) return;
    Print("\n");
    PrintRows(OutputForm::kTable, columns, std::vector<ResultRow>(described[part].begin(), described[part].end()));
  };
  print_rows("streams", {"stream", "records", "committed_at", "position", "doubt"});
  print_rows("consumers", {"consumer", "snapshot_id", "committed_at", "commits_behind", "stale"});
}

}  // namespace calve
