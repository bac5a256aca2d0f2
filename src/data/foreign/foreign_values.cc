#include "data/foreign/foreign_values.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/compute/cast.h>
#include <arrow/type_traits.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <cmath>

#include "data/arrow_status.h"
#include "data/variant.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

bool HoldsText(arrow::Type::type id) { return arrow::is_string(id) || id == arrow::Type::STRING_VIEW; }

bool HoldsBytes(arrow::Type::type id) {
  return arrow::is_binary(id) || id == arrow::Type::BINARY_VIEW || id == arrow::Type::FIXED_SIZE_BINARY;
}

bool IsZoned(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP && !static_cast<const arrow::TimestampType&>(type).timezone().empty();
}

// Arrow would also cast text to numbers, and a local time to an instant.
bool IsSameKind(const arrow::DataType& from, const arrow::DataType& to) {
  const arrow::Type::type id = from.id();
  if (arrow::is_integer(to.id())) return arrow::is_numeric(id) || arrow::is_decimal(id);
  if (arrow::is_floating(to.id())) return arrow::is_numeric(id);
  if (arrow::is_decimal(to.id())) return arrow::is_integer(id) || arrow::is_decimal(id);
  if (arrow::is_date(to.id())) return arrow::is_date(id);
  if (arrow::is_time(to.id())) return arrow::is_time(id);
  if (to.id() == arrow::Type::TIMESTAMP) return id == to.id() && IsZoned(from) == IsZoned(to);
  if (HoldsText(to.id())) return HoldsText(id);
  return HoldsBytes(to.id()) ? HoldsBytes(id) : from.Equals(to);
}

std::shared_ptr<arrow::Array> CastExactly(const arrow::Array& column, const std::shared_ptr<arrow::DataType>& to) {
  return column.type()->Equals(*to) ? arrow::MakeArray(column.data()) : Unwrap(arrow::compute::Cast(column, to));
}

std::shared_ptr<arrow::Buffer> BitsFromStart(const arrow::Array& column, int buffer) {
  return Unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), column.data()->buffers[buffer]->data(),
                                            column.offset(), column.length()));
}

// The writers count the memory of whole buffers, which the slices of a large array share.
ColumnData TrimFixed(const arrow::Array& column) {
  const int64_t width = column.type()->byte_width();
  auto cells = column.type_id() == arrow::Type::BOOL
                   ? BitsFromStart(column, 1)
                   : arrow::SliceBuffer(column.data()->buffers[1], column.offset() * width, column.length() * width);
  return arrow::ArrayData::Make(column.type(), column.length(), {OwnValidity(column), std::move(cells)});
}

template <typename Offset>
ColumnData TrimVarying(const arrow::Array& column, const std::shared_ptr<arrow::DataType>& to) {
  const std::span<const Offset> offsets(column.data()->GetValues<Offset>(1), column.length() + 1);
  const int64_t bytes = offsets.back() - offsets.front();
  if (bytes > INT32_MAX) Fail(ErrorKind::kInvalid, "{} take over 2 GiB", Plural(column.length(), "value"));
  std::vector<int32_t> rebased(offsets.size());
  std::ranges::transform(offsets, rebased.begin(), [&](Offset at) { return static_cast<int32_t>(at - offsets[0]); });
  auto text = bytes > 0 ? arrow::SliceBuffer(column.data()->buffers[2], offsets[0], bytes)
                        : arrow::Buffer::FromString(std::string());
  return arrow::ArrayData::Make(to, column.length(),
                                {OwnValidity(column), arrow::Buffer::FromVector(std::move(rebased)), std::move(text)});
}

ColumnData FitVarying(const arrow::Array& column, const std::shared_ptr<arrow::DataType>& to) {
  if (arrow::is_binary_like(column.type_id())) return TrimVarying<int32_t>(column, to);
  if (arrow::is_large_binary_like(column.type_id())) return TrimVarying<int64_t>(column, to);
  return TrimVarying<int64_t>(*CastExactly(column, arrow::large_binary()), to);
}

ColumnData VariantsOfJson(const arrow::Array& column, const std::shared_ptr<arrow::DataType>& to) {
  const arrow::StringArray texts(FitVarying(column, arrow::utf8()));
  arrow::BinaryBuilder metadata;
  arrow::BinaryBuilder values;
  for (const std::optional<std::string_view> text : texts) {
    const VariantBytes variant = text ? VariantFromJson(*text) : VariantBytes();
    Check(metadata.Append(variant.metadata));
    Check(values.Append(variant.value));
  }
  return arrow::ArrayData::Make(to, column.length(), {OwnValidity(column)},
                                {Unwrap(metadata.Finish())->data(), Unwrap(values.Finish())->data()});
}

// DuckDB gives its UUIDs as text.
ColumnData UuidsOfText(const arrow::Array& column, const Type& type) {
  const arrow::StringArray texts(FitVarying(column, arrow::utf8()));
  arrow::FixedSizeBinaryBuilder uuids(ToArrowType(type));
  for (const std::optional<std::string_view> text : texts) {
    const std::optional<Value> uuid = text ? FromText(type, *text) : std::nullopt;
    if (text && !uuid) Fail(ErrorKind::kInvalid, "{} is not a UUID", Quote(*text));
    Check(uuid ? uuids.Append(std::get<std::string>(*uuid)) : uuids.AppendNull());
  }
  return Unwrap(uuids.Finish())->data();
}

// Arrow's cast from an integer goes by the widths of the types, not by the values. One that adds places to a decimal
// can overflow unseen, so it gets room for any 38 digits and 38 places.
std::shared_ptr<arrow::Array> CastToDecimal(const arrow::Array& column, const std::shared_ptr<arrow::DataType>& to) {
  if (arrow::is_integer(column.type_id())) {
    return CastToDecimal(*CastExactly(column, arrow::decimal128(/*precision=*/20, /*scale=*/0)), to);
  }
  const auto& from = static_cast<const arrow::DecimalType&>(*column.type());
  const int32_t scale = static_cast<const arrow::DecimalType&>(*to).scale();
  if (scale <= from.scale() || from.precision() + scale - from.scale() <= kMaxDecimalPrecision) {
    return CastExactly(column, to);
  }
  const auto wide = CastExactly(column, arrow::decimal256(kMaxDecimalPrecision, from.scale()));
  return CastExactly(*CastExactly(*wide, arrow::decimal256(2 * kMaxDecimalPrecision, scale)), to);
}

void CheckFitsFloat(const arrow::DoubleArray& column) {
  for (const std::optional<double> value : column) {
    if (value && std::isfinite(*value) && std::isinf(static_cast<float>(*value))) {
      Fail(ErrorKind::kInvalid, "{} is too large for a float", *value);
    }
  }
}

}  // namespace

std::shared_ptr<arrow::Buffer> OwnValidity(const arrow::Array& column) {
  return column.null_count() == 0 ? nullptr : BitsFromStart(column, 0);
}

ColumnData FitValues(const arrow::Array& column, const Type& type) {
  const std::shared_ptr<arrow::DataType> to = ToArrowType(type);
  const arrow::DataType& from = *column.type();
  if (type.id == TypeId::kUuid && HoldsText(from.id())) return UuidsOfText(column, type);
  if (type.id == TypeId::kVariant ? !HoldsText(from.id()) : !IsSameKind(from, *to)) {
    Fail(ErrorKind::kInvalid, "it is {} in the table, but {} in the data", ToString(type), from.ToString());
  }
  if (type.id == TypeId::kVariant) return VariantsOfJson(column, to);
  if (arrow::is_binary_like(to->id())) return FitVarying(column, to);
  if (type.id == TypeId::kFloat && from.id() == arrow::Type::DOUBLE) {
    CheckFitsFloat(static_cast<const arrow::DoubleArray&>(column));
  }
  return TrimFixed(*(type.id == TypeId::kDecimal ? CastToDecimal(column, to) : CastExactly(column, to)));
}

}  // namespace calve
