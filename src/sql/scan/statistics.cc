#include "sql/scan/statistics.h"

#include <algorithm>
#include <duckdb/storage/statistics/base_statistics.hpp>
#include <type_traits>

#include "base/text.h"
#include "spec/expression/leaf.h"
#include "sql/engine/convert/cells.h"
#include "sql/engine/convert/types.h"

namespace calve {
namespace {

// Not strings, whose bounds are cut short; reals, whose bounds leave out NaN; or timestamps and ORC's decimals, whose
// bounds some writers take from a file in the wrong unit.
bool HasPlainBounds(const Type& type, const DataFile& file) {
  using enum TypeId;
  return type.id == kInt || type.id == kLong || type.id == kDate ||
         (type.id == kDecimal && file.format == FileFormat::kParquet);
}

bool FitsType(const Type& type, const Value& bound) {
  if (const auto* unscaled = std::get_if<Int128>(&bound)) {
    return -PowerOfTen(type.precision) < *unscaled && *unscaled < PowerOfTen(type.precision);
  }
  return !IsNull(bound);
}

Int128 WholeNumberOf(const Value& bound) {
  const auto* narrow = std::get_if<int64_t>(&bound);
  return narrow != nullptr ? *narrow : std::get<Int128>(bound);
}

template <typename T>
bool AllWithin(duckdb::Vector& vector, int64_t count, Int128 lower, Int128 upper) {
  const T* cells = duckdb::FlatVector::GetDataUnsafe<T>(vector);
  if constexpr (std::is_integral_v<T>) {
    // The usual case, without branches: between the bounds, neither distance is negative.
    using Bits = std::make_unsigned_t<T>;
    Bits signs = 0;
    for (int64_t at = 0; at < count; ++at) {
      const auto cell = static_cast<Bits>(cells[at]);
      signs |= static_cast<Bits>(cell - static_cast<Bits>(lower)) | static_cast<Bits>(static_cast<Bits>(upper) - cell);
    }
    if (static_cast<T>(signs) >= 0) return true;
  }
  const duckdb::ValidityMask& validity = duckdb::FlatVector::Validity(vector);
  for (int64_t at = 0; at < count; ++at) {
    const Int128 cell = WidenDecimal(cells[at]);
    if (validity.RowIsValid(at) && (cell < lower || cell > upper)) return false;
  }
  return true;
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

ColumnRange PromisedRange(const FileSet& files, const Field& column) {
  if (!IsComparable(column.type) || !std::ranges::binary_search(files.measured, column.id)) return {};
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

bool IsWithinBounds(const ColumnRange& promised, duckdb::Vector& vector, int64_t count) {
  if (IsNull(promised.lower)) return true;
  return WithDecimalStorage(vector.GetType().InternalType(), [&]<typename T>(T /*type*/) {
    return AllWithin<T>(vector, count, WholeNumberOf(promised.lower), WholeNumberOf(promised.upper));
  });
}

duckdb::unique_ptr<duckdb::BaseStatistics> StatisticsOf(const TableFiles& table, const FileSet& files,
                                                        const Field& column) {
  if (!IsComparable(column.type) || !std::ranges::binary_search(files.measured, column.id)) return nullptr;
  const ColumnRange range = PromisedRange(files, column);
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
