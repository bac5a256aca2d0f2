#include "sql/scan/statistics.h"

#include <duckdb/storage/statistics/base_statistics.hpp>

#include "base/text.h"
#include "spec/expression/leaf.h"
#include "sql/engine/convert/types.h"

namespace calve {
namespace {

// Not strings, whose bounds are cut short, nor reals, whose bounds leave out NaN.
bool HasPlainBounds(const Type& type, const DataFile& file) {
  using enum TypeId;
  if (type.id == kInt || type.id == kLong || type.id == kDate || type.id == kDecimal) return true;
  // ORC measures times in milliseconds.
  return (type.id == kTimestamp || type.id == kTimestampTz) && file.format == FileFormat::kParquet;
}

bool FitsType(const Type& type, const Value& bound) {
  if (const auto* unscaled = std::get_if<Int128>(&bound)) {
    return -PowerOfTen(type.precision) < *unscaled && *unscaled < PowerOfTen(type.precision);
  }
  return !IsNull(bound);
}

ColumnRange RangeInFiles(const FileSet& files, const Field& column) {
  ColumnRange all{.may_have_null = false};
  bool is_bounded = true;
  for (const auto& task : files.tasks) {
    const DataFile& file = task->data.file;
    const ColumnRange range = RangeInFile(file, column.id, column.type);
    all.may_have_null |= range.may_have_null;
    if (!range.may_have_other) continue;
    is_bounded &=
        HasPlainBounds(column.type, file) && FitsType(column.type, range.lower) && FitsType(column.type, range.upper);
    if (!is_bounded) continue;
    if (IsNull(all.lower) || Compare(range.lower, all.lower) < 0) all.lower = range.lower;
    if (IsNull(all.upper) || Compare(range.upper, all.upper) > 0) all.upper = range.upper;
  }
  return is_bounded ? all : ColumnRange{.may_have_null = all.may_have_null};
}

// From the newest sketch, whichever snapshot it is of: it only steers the order of joins.
std::optional<int64_t> SketchedDistinct(const TableMetadata& metadata, FieldId id) {
  const StatisticsBlob* newest = nullptr;
  for (const StatisticsFile& file : metadata.statistics) {
    for (const StatisticsBlob& blob : file.blobs) {
      if (blob.fields != std::vector{id} || !blob.properties.contains("ndv")) continue;
      if (newest == nullptr || blob.sequence_number >= newest->sequence_number) newest = &blob;
    }
  }
  return newest != nullptr ? ParseInteger(newest->properties.at("ndv")) : std::nullopt;
}

std::optional<int64_t> EstimateDistinct(const TableMetadata& metadata, const Field& column, const ColumnRange& range) {
  if (const std::optional<int64_t> sketched = SketchedDistinct(metadata, column.id)) return sketched;
  const auto* lower = std::get_if<int64_t>(&range.lower);
  const auto* upper = std::get_if<int64_t>(&range.upper);
  if (lower == nullptr || upper == nullptr) return std::nullopt;
  return static_cast<int64_t>(std::min<Int128>(Int128{*upper} - *lower + 1, INT64_MAX));
}

}  // namespace

duckdb::unique_ptr<duckdb::BaseStatistics> StatisticsOf(const TableFiles& table, const FileSet& files,
                                                        const Field& column) {
  if (!IsComparable(column.type) || !std::ranges::binary_search(files.measured, column.id)) return nullptr;
  const ColumnRange range = RangeInFiles(files, column);
  duckdb::BaseStatistics statistics = duckdb::BaseStatistics::CreateUnknown(ToEngineType(column.type));
  if (!range.may_have_null) statistics.Set(duckdb::StatsInfo::CANNOT_HAVE_NULL_VALUES);
  if (!IsNull(range.lower)) {
    duckdb::NumericStats::SetMin(statistics, ToEngineValue(column.type, range.lower));
    duckdb::NumericStats::SetMax(statistics, ToEngineValue(column.type, range.upper));
  }
  const std::optional<int64_t> distinct = EstimateDistinct(table.table().metadata(), column, range);
  if (distinct > 0) statistics.SetDistinctCount(std::min(*distinct, files.rows));
  return statistics.ToUnique();
}

}  // namespace calve
