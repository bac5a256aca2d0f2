#include "data/parquet/skip/leaf_values.h"

#include <parquet/schema.h>

#include <cmath>
#include <cstring>

#include "base/iso8601.h"
#include "data/conversion.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

template <typename Number>
std::optional<Number> PlainNumber(std::string_view bytes) {
  if (bytes.size() != sizeof(Number)) return std::nullopt;
  Number number{};
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

template <typename Signed>
std::optional<Int128> PlainInteger(std::string_view bytes, bool is_signed) {
  if (is_signed) return PlainNumber<Signed>(bytes);
  return PlainNumber<std::make_unsigned_t<Signed>>(bytes);
}

template <typename Real>
Value PlainReal(std::string_view bytes) {
  const std::optional<Real> real = PlainNumber<Real>(bytes);
  return real && !std::isnan(*real) ? Value(double{*real}) : Value();
}

template <typename Number>
std::string PlainBytes(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// Whether the column's statistics were taken in the order of its values.
bool HasOrderedStatistics(const parquet::FileMetaData& footer, const parquet::ColumnDescriptor& column) {
  if (column.sort_order() == parquet::SortOrder::UNKNOWN) return false;
  const bool is_bytes = column.physical_type() == parquet::Type::BYTE_ARRAY ||
                        column.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY;
  // Before columns declared an order, everything was compared as signed numbers or signed bytes.
  if (column.column_order().get_order() != parquet::ColumnOrder::TYPE_DEFINED_ORDER) {
    return !is_bytes && column.sort_order() == parquet::SortOrder::SIGNED;
  }
  // This writer went on comparing wide decimals so.
  return !is_bytes || !column.logical_type()->is_decimal() || footer.writer_version().application_ != "parquet-cpp";
}

}  // namespace

LeafValues::LeafValues(const parquet::FileMetaData& footer, int leaf, const arrow::DataType& stored, const Type& type)
    : column_(footer.schema()->Column(leaf)),
      type_(type.id),
      ordered_(HasOrderedStatistics(footer, *column_)),
      stored_tick_(NanosPerTick(stored)),
      tick_(NanosPerTick(*ToArrowType(type))) {}

void LeafValues::SetBounds(std::string_view least, std::string_view greatest, ColumnRange& range) const {
  if (!ordered_) return;
  Value lower = Read(least);
  Value upper = Read(greatest);
  if (IsNull(lower) || IsNull(upper)) return;
  // A zero stands for both zeros.
  if (lower == Value(0.0)) lower = -0.0;
  if (upper == Value(0.0)) upper = 0.0;
  if (Compare(lower, upper) > 0) return;
  range.lower = std::move(lower);
  range.upper = std::move(upper);
}

Value LeafValues::Read(std::string_view bytes) const {
  const bool is_signed = column_->sort_order() == parquet::SortOrder::SIGNED;
  const auto convert = [&](std::optional<Int128> stored) { return stored ? FromInteger(*stored) : Value(); };
  switch (column_->physical_type()) {
    case parquet::Type::BOOLEAN:
      return bytes.size() == 1 ? Value((bytes[0] & 1) != 0) : Value();
    case parquet::Type::INT32:
      return convert(PlainInteger<int32_t>(bytes, is_signed));
    case parquet::Type::INT64:
      return convert(PlainInteger<int64_t>(bytes, is_signed));
    case parquet::Type::FLOAT:
      return PlainReal<float>(bytes);
    case parquet::Type::DOUBLE:
      return PlainReal<double>(bytes);
    default:
      break;
  }
  if (type_ == TypeId::kDecimal) {
    const bool is_cut = column_->type_length() > 0 && std::ssize(bytes) != column_->type_length();
    return bytes.empty() || bytes.size() > sizeof(Int128) || is_cut ? Value() : Value(DecimalFromBytes(bytes));
  }
  const bool is_bytes =
      type_ == TypeId::kString || type_ == TypeId::kBinary || type_ == TypeId::kFixed || type_ == TypeId::kUuid;
  return is_bytes && !is_signed ? Value(std::string(bytes)) : Value();
}

// Both changes of unit keep order, so they turn bounds into bounds.
Value LeafValues::FromInteger(Int128 stored) const {
  if (type_ == TypeId::kDecimal) return stored;
  if (stored_tick_ > tick_) stored *= stored_tick_ / tick_;
  const auto value = static_cast<int64_t>(stored);
  if (value != stored) return {};
  return stored_tick_ < tick_ ? FloorDivide(value, tick_ / stored_tick_) : value;
}

std::optional<std::string> LeafValues::Spell(const Value& value) const {
  const parquet::Type::type physical = column_->physical_type();
  if (stored_tick_ != tick_) return std::nullopt;
  if (const auto* bytes = std::get_if<std::string>(&value)) return *bytes;
  if (const auto* real = std::get_if<double>(&value)) {
    if (*real == 0 || std::isnan(*real)) return std::nullopt;
    if (physical == parquet::Type::FLOAT) return PlainBytes(static_cast<float>(*real));
    return physical == parquet::Type::DOUBLE ? std::optional(PlainBytes(*real)) : std::nullopt;
  }
  if (std::holds_alternative<bool>(value)) return std::nullopt;
  // A number too wide for the column is not in it, so whatever is said of its low bytes does no harm.
  const Int128 number = type_ == TypeId::kDecimal ? std::get<Int128>(value) : std::get<int64_t>(value);
  if (physical == parquet::Type::INT32) return PlainBytes(static_cast<int32_t>(number));
  if (physical == parquet::Type::INT64) return PlainBytes(static_cast<int64_t>(number));
  if (physical == parquet::Type::FIXED_LEN_BYTE_ARRAY) return DecimalToBytes(number, column_->type_length());
  return std::nullopt;
}

}  // namespace calve
