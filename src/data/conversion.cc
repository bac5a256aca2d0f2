#include "data/conversion.h"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/type_traits.h>

#include <array>

#include "base/iso8601.h"
#include "data/arrow_status.h"

namespace calve {
namespace {

ColumnData Relabel(const ColumnData& column, const std::shared_ptr<arrow::DataType>& type) {
  ColumnData result = column->Copy();
  result->type = type;
  return result;
}

// Arrow's cast rounds towards zero, which would move a time before 1970 into the next microsecond.
ColumnData FloorTicks(const ColumnData& column, const std::shared_ptr<arrow::DataType>& to, int64_t divisor) {
  ColumnData result = Relabel(column, to);
  result->buffers[1] = Unwrap(arrow::AllocateBuffer((column->offset + column->length) * int64_t{sizeof(int64_t)}));
  const auto* ticks = column->GetValues<int64_t>(1);
  auto* floored = result->GetMutableValues<int64_t>(1);
  for (int64_t row = 0; row < column->length; ++row) floored[row] = FloorDivide(ticks[row], divisor);
  return result;
}

}  // namespace

int64_t NanosPerTick(const arrow::DataType& type) {
  constexpr std::array<int64_t, 4> kByUnit = {1'000'000'000, 1'000'000, 1000, 1};
  switch (type.id()) {
    case arrow::Type::DATE32:
      return 86'400 * kByUnit[0];
    case arrow::Type::TIME32:
    case arrow::Type::TIME64:
      return kByUnit.at(static_cast<const arrow::TimeType&>(type).unit());
    case arrow::Type::TIMESTAMP:
      return kByUnit.at(static_cast<const arrow::TimestampType&>(type).unit());
    default:
      return 0;
  }
}

bool CanConvert(const arrow::DataType& from, const arrow::DataType& to) {
  const arrow::Type::type id = from.id();
  switch (to.id()) {
    case arrow::Type::INT32:
    case arrow::Type::INT64:
      return arrow::is_integer(id);
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE:
      return arrow::is_floating(id) && from.byte_width() <= to.byte_width();
    case arrow::Type::DECIMAL128:
      if (id == arrow::Type::UINT64) return static_cast<const arrow::DecimalType&>(to).scale() == 0;
      return arrow::is_decimal(id) &&
             static_cast<const arrow::DecimalType&>(from).scale() == static_cast<const arrow::DecimalType&>(to).scale();
    case arrow::Type::TIME64:
      return arrow::is_time(id);
    case arrow::Type::TIMESTAMP:
      return id == arrow::Type::TIMESTAMP || id == arrow::Type::DATE32;
    case arrow::Type::STRING:
      return arrow::is_base_binary_like(id);
    case arrow::Type::BINARY:
      return arrow::is_base_binary_like(id) || id == arrow::Type::FIXED_SIZE_BINARY;
    case arrow::Type::FIXED_SIZE_BINARY:
      return id == arrow::Type::BINARY || from.Equals(to);
    default:
      return from.Equals(to);
  }
}

ColumnData Convert(const ColumnData& column, const std::shared_ptr<arrow::DataType>& to) {
  const arrow::DataType& from = *column->type;
  if (from.Equals(*to)) return column;
  if (from.id() == to->id() && NanosPerTick(from) > 0) {
    const int64_t divisor = NanosPerTick(*to) / NanosPerTick(from);
    if (divisor == 1) return Relabel(column, to);
    if (divisor > 1) return FloorTicks(column, to, divisor);
  }
  return Unwrap(arrow::compute::Cast(*arrow::MakeArray(column), to))->data();
}

}  // namespace calve
