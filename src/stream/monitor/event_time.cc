#include "stream/monitor/event_time.h"

#include <algorithm>

#include "base/error.h"
#include "base/iso8601.h"
#include "data/arrow_columns.h"
#include "spec/value_codec.h"
#include "table/commit/attempt.h"
#include "table/watermark.h"

namespace calve {
namespace {

constexpr int64_t kMicrosPerDay = kSecondsPerDay * kMicrosPerSecond;

bool IsInNanos(const Field& field) {
  return field.type.id == TypeId::kTimestampNs || field.type.id == TypeId::kTimestampTzNs;
}

bool IsTimestampColumn(const Field& field) {
  return field.type.id == TypeId::kTimestamp || field.type.id == TypeId::kTimestampTz || IsInNanos(field);
}

bool HoldsEventTime(const Schema& schema, const Field* field) {
  return field != nullptr && (IsTimestampColumn(*field) || field->type.id == TypeId::kDate) &&
         FindColumnPath(schema, field->id);
}

// Null if there is none.
const Field* EventTimeColumn(const TableMetadata& table, const std::string& named,
                             const std::optional<Watermark>& before) {
  const Schema& schema = table.schema();
  if (!named.empty()) {
    const Field* field = schema.FindField(named);
    if (HoldsEventTime(schema, field)) return field;
    Fail(ErrorKind::kUsage, "--watermark takes a timestamp or date column, and {} is {}. --schema can declare it",
         Quote(named), field != nullptr ? "of type " + ToString(field->type) : "not in the table");
  }
  if (before && HoldsEventTime(schema, schema.FindField(before->column))) return schema.FindField(before->column);
  for (const PartitionField& partition : table.spec().fields) {
    const Field* source = schema.FindField(partition.source_id);
    if (source != nullptr && IsTimestampColumn(*source)) return source;
  }
  const auto first = std::ranges::find_if(schema.fields, IsTimestampColumn);
  return first != schema.fields.end() ? &*first : nullptr;
}

std::optional<Int128> LatestMicros(const Field& column, std::span<const DataFile> files) {
  std::optional<Int128> latest;
  for (const DataFile& file : files) {
    const ColumnMetrics* metrics = file.FindMetrics(column.id);
    if (file.content != FileContent::kData || metrics == nullptr || !metrics->upper) continue;
    const int64_t bound = std::get<int64_t>(FromBytes(column.type, *metrics->upper));
    Int128 micros = IsInNanos(column) ? FloorDivide(bound, 1000) : bound;
    if (column.type.id == TypeId::kDate) micros *= kMicrosPerDay;
    latest = std::max(latest.value_or(micros), micros);
  }
  return latest;
}

}  // namespace

void StageWatermark(Attempt& attempt, std::span<const DataFile> files, const WatermarkOptions& options,
                    Properties& summary) {
  const TableMetadata& table = attempt.metadata();
  const std::optional<Watermark> before = FindWatermark(table, table.Head());
  const Field* column = EventTimeColumn(table, options.column, before);
  const std::optional<Int128> latest = column != nullptr ? LatestMicros(*column, files) : std::nullopt;
  if (!latest) return;

  // Without the clock's limit, one record dated far ahead would pin the watermark for good.
  const Int128 now = Int128{attempt.runtime().clock->WallMillis()} * 1000;
  const Int128 earliest = Int128{DaysFromCivil({.year = 1, .month = 1, .day = 1})} * kMicrosPerDay;
  Watermark watermark{.micros = static_cast<int64_t>(
                          std::max(std::min(*latest, now) - (Int128{options.delay.count()} * 1000), earliest)),
                      .column = table.schema().NameOf(column->id)};
  const Field* earlier_column = before ? table.schema().FindField(before->column) : nullptr;
  const bool starts_anew = !options.column.empty() && earlier_column != nullptr && earlier_column != column;
  if (before && !starts_anew) watermark.micros = std::max(watermark.micros, before->micros);

  Properties properties = watermark.ToProperties();
  for (const auto& [key, value] : properties) summary[key] = value;
  attempt.Stage({update::SetProperties{std::move(properties)}});
}

}  // namespace calve
