#include "table/watermark.h"

#include "base/iso8601.h"
#include "table/commit/carried_progress.h"

namespace calve {
namespace {

std::optional<Watermark> WatermarkIn(const Properties& properties) {
  const std::optional<int64_t> micros = ParseDateTime(GetString(properties, kWatermarkKey)).and_then(&DateTime::Micros);
  if (!micros) return std::nullopt;
  return Watermark{.micros = *micros, .column = GetString(properties, kWatermarkColumnKey)};
}

}  // namespace

std::string Watermark::TimeText() const { return FormatTimestampMicros(micros) + "+00:00"; }

Properties Watermark::ToProperties() const {
  return {{std::string(kWatermarkKey), TimeText()}, {std::string(kWatermarkColumnKey), column}};
}

std::optional<Watermark> FindWatermark(const TableMetadata& table, const Snapshot* snapshot) {
  if (!table.properties.contains(kWatermarkKey)) return std::nullopt;
  for (; snapshot != nullptr; snapshot = table.ParentOf(*snapshot)) {
    if (GetString(snapshot->summary, "engine-name") == "calve") return WatermarkIn(snapshot->summary);
  }
  // The property holds as far as the streams' progress does.
  return FindProgress(table, kMainBranch).text.empty() ? std::nullopt : WatermarkIn(table.properties);
}

void CarryWatermark(const TableMetadata& table, const Snapshot* parent, Properties& summary) {
  if (summary.contains(kWatermarkKey)) return;
  if (const std::optional<Watermark> watermark = FindWatermark(table, parent)) summary.merge(watermark->ToProperties());
}

}  // namespace calve
