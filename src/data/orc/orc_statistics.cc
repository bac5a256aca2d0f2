#include "data/orc/orc_statistics.h"

#include <cmath>
#include <utility>

#include "spec/value_codec.h"

namespace calve {
namespace {

// Null unless the statistics are of this kind and have both bounds.
template <typename Kind>
const Kind* Bounded(const orc::ColumnStatistics& statistics) {
  const auto* found = dynamic_cast<const Kind*>(&statistics);
  return found != nullptr && found->hasMinimum() && found->hasMaximum() ? found : nullptr;
}

template <typename Kind>
void SetIntegerBounds(const orc::ColumnStatistics& statistics, ColumnRange& range) {
  if (const auto* found = Bounded<Kind>(statistics)) {
    range.lower = int64_t{found->getMinimum()};
    range.upper = int64_t{found->getMaximum()};
  }
}

void SetBooleanBounds(const orc::ColumnStatistics& statistics, ColumnRange& range) {
  const auto* found = dynamic_cast<const orc::BooleanColumnStatistics*>(&statistics);
  if (found == nullptr || !found->hasCount()) return;
  range.lower = found->getFalseCount() == 0;
  range.upper = found->getTrueCount() > 0;
}

// A NaN hides the values around it from the bounds. Only the sum shows that there is none.
void SetRealBounds(const orc::ColumnStatistics& statistics, ColumnRange& range) {
  const auto* found = Bounded<orc::DoubleColumnStatistics>(statistics);
  if (found == nullptr || !found->hasSum() || std::isnan(found->getSum())) return;
  if (!(found->getMinimum() <= found->getMaximum())) return;
  range.lower = found->getMinimum();
  range.upper = found->getMaximum();
  range.may_have_nan = false;
}

void SetDecimalBounds(const orc::ColumnStatistics& statistics, const Type& type, ColumnRange& range) {
  const auto* found = Bounded<orc::DecimalColumnStatistics>(statistics);
  if (found == nullptr) return;
  const auto bound = [&](const orc::Decimal& stored) {
    const auto unscaled =
        ParseDecimal(Format("{}e{}", stored.value.toString(), -int64_t{stored.scale}), type.precision, type.scale);
    return unscaled ? Value(*unscaled) : Value();
  };
  range.lower = bound(found->getMinimum());
  range.upper = bound(found->getMaximum());
}

// Bounds that Java cut short are kept apart, and the library does not give them. C++ writers compare only up to a NUL.
void SetStringBounds(const orc::ColumnStatistics& statistics, ColumnRange& range) {
  const auto* found = Bounded<orc::StringColumnStatistics>(statistics);
  if (found == nullptr) return;
  if (!found->getMinimum().contains('\0')) range.lower = found->getMinimum();
  if (!found->getMaximum().contains('\0')) range.upper = found->getMaximum();
}

// The bounds are in milliseconds, and before 1970 writers round them either way by up to a second.
void SetTimestampBounds(const orc::ColumnStatistics& statistics, int64_t ticks_per_milli, ColumnRange& range) {
  const auto* found = Bounded<orc::TimestampColumnStatistics>(statistics);
  if (found == nullptr) return;
  const auto bound = [&](int64_t millis, int64_t direction) {
    const Int128 ticks = (Int128{millis} + (direction * (millis < 1000 ? 1001 : 1))) * ticks_per_milli;
    return ticks < INT64_MIN || ticks > INT64_MAX ? Value() : Value(static_cast<int64_t>(ticks));
  };
  range.lower = bound(found->getMinimum(), -1);
  range.upper = bound(found->getMaximum(), 1);
}

void SetOrcBounds(const orc::Reader& file, const orc::ColumnStatistics& statistics, const orc::Type& column,
                  const Type& type, ColumnRange& range) {
  const bool by_java = file.getWriterId() == orc::ORC_JAVA_WRITER;
  switch (type.id) {
    case TypeId::kBoolean:
      SetBooleanBounds(statistics, range);
      break;
    case TypeId::kInt:
    case TypeId::kLong:
    case TypeId::kTime:
      SetIntegerBounds<orc::IntegerColumnStatistics>(statistics, range);
      break;
    case TypeId::kDate:
      SetIntegerBounds<orc::DateColumnStatistics>(statistics, range);
      break;
    case TypeId::kFloat:
    case TypeId::kDouble:
      if (by_java || file.getWriterId() == orc::ORC_CPP_WRITER) SetRealBounds(statistics, range);
      break;
    case TypeId::kDecimal:
      if (!by_java || file.getWriterVersion() >= orc::WriterVersion_ORC_517) SetDecimalBounds(statistics, type, range);
      break;
    case TypeId::kString:
      if (column.getKind() == orc::STRING) SetStringBounds(statistics, range);  // Others are padded or cut.
      break;
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      SetTimestampBounds(statistics, 1000, range);
      break;
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      SetTimestampBounds(statistics, 1'000'000, range);
      break;
    default:
      break;
  }
}

}  // namespace

ColumnRange RangeOfOrcColumn(const orc::Reader& file, const orc::Statistics& stripe, int64_t rows,
                             const orc::Type& column, const Type& type) {
  // Earlier writers kept times in their own zone. A count that was never written reads as zero, but for the root too.
  if (file.getWriterVersion() < orc::WriterVersion_ORC_135 || column.getColumnId() >= stripe.getNumberOfColumns() ||
      std::cmp_not_equal(stripe.getColumnStatistics(0)->getNumberOfValues(), rows)) {
    return {};
  }
  const orc::ColumnStatistics& statistics = *stripe.getColumnStatistics(column.getColumnId());
  const uint64_t values = statistics.getNumberOfValues();
  // hasNull() misses the rows in which a struct above the column is null.
  ColumnRange range{.may_have_null = std::cmp_not_equal(values, rows),
                    .may_have_nan = values > 0 && (type.id == TypeId::kFloat || type.id == TypeId::kDouble),
                    .may_have_other = values > 0};
  if (values > 0) SetOrcBounds(file, statistics, column, type, range);
  return range;
}

}  // namespace calve
