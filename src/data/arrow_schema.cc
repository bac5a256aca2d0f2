#include "data/arrow_schema.h"

#include <arrow/array.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <cstring>

#include "data/arrow_columns.h"
#include "data/arrow_status.h"

namespace calve {
namespace {

arrow::FieldVector ToArrowFields(const std::vector<Field>& fields) {
  arrow::FieldVector result;
  result.reserve(fields.size());
  for (const Field& field : fields) result.push_back(ToArrowField(field));
  return result;
}

std::shared_ptr<arrow::Scalar> ToScalar(const std::shared_ptr<arrow::DataType>& type, const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return Unwrap(arrow::MakeScalar(type, *flag));
  if (const auto* integer = std::get_if<int64_t>(&value)) return Unwrap(arrow::MakeScalar(type, *integer));
  if (const auto* real = std::get_if<double>(&value)) return Unwrap(arrow::MakeScalar(type, *real));
  if (const auto* unscaled = std::get_if<Int128>(&value)) {
    const arrow::Decimal128 decimal(static_cast<int64_t>(*unscaled >> 64), static_cast<uint64_t>(*unscaled));
    return Unwrap(arrow::MakeScalar(type, decimal));
  }
  return Unwrap(arrow::MakeScalar(type, arrow::Buffer::FromString(std::get<std::string>(value))));
}

}  // namespace

std::shared_ptr<arrow::DataType> ToArrowType(const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return arrow::boolean();
    case TypeId::kInt:
      return arrow::int32();
    case TypeId::kLong:
      return arrow::int64();
    case TypeId::kFloat:
      return arrow::float32();
    case TypeId::kDouble:
      return arrow::float64();
    case TypeId::kDecimal:
      return Unwrap(arrow::Decimal128Type::Make(type.precision, type.scale));
    case TypeId::kDate:
      return arrow::date32();
    case TypeId::kTime:
      return arrow::time64(arrow::TimeUnit::MICRO);
    case TypeId::kTimestamp:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    case TypeId::kTimestampTz:
      return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case TypeId::kTimestampNs:
      return arrow::timestamp(arrow::TimeUnit::NANO);
    case TypeId::kTimestampTzNs:
      return arrow::timestamp(arrow::TimeUnit::NANO, "UTC");
    case TypeId::kString:
      return arrow::utf8();
    case TypeId::kUuid:
      return arrow::fixed_size_binary(16);
    case TypeId::kFixed:
      return arrow::fixed_size_binary(type.length);
    case TypeId::kBinary:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      return arrow::binary();
    case TypeId::kVariant:
      return arrow::struct_(
          {arrow::field("metadata", arrow::binary(), false), arrow::field("value", arrow::binary(), false)});
    case TypeId::kStruct:
      return arrow::struct_(ToArrowFields(type.fields));
    case TypeId::kList:
      return arrow::list(ToArrowField(type.fields.at(0)));
    case TypeId::kMap:
      return std::make_shared<arrow::MapType>(ToArrowField(type.fields.at(0)), ToArrowField(type.fields.at(1)));
    case TypeId::kUnknown:
      break;
  }
  return arrow::null();
}

std::shared_ptr<arrow::Field> ToArrowField(const Field& field) {
  return arrow::field(field.name, ToArrowType(field.type), !field.required,
                      arrow::key_value_metadata({std::string(kFieldIdKey)}, {std::to_string(field.id)}));
}

std::shared_ptr<arrow::Schema> ToArrowSchema(const Schema& schema) {
  return arrow::schema(ToArrowFields(schema.fields));
}

Value ValueAt(const arrow::Array& column, int64_t row) {
  if (column.IsNull(row)) return {};
  const arrow::ArrayData& data = *column.data();
  switch (column.type_id()) {
    case arrow::Type::BOOL:
      return static_cast<const arrow::BooleanArray&>(column).Value(row);
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return int64_t{data.GetValues<int32_t>(1)[row]};
    case arrow::Type::INT64:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP:
      return data.GetValues<int64_t>(1)[row];
    case arrow::Type::FLOAT:
      return double{data.GetValues<float>(1)[row]};
    case arrow::Type::DOUBLE:
      return data.GetValues<double>(1)[row];
    case arrow::Type::DECIMAL128: {
      Int128 unscaled = 0;
      std::memcpy(&unscaled, CellBytes(data)[row].data(), sizeof unscaled);
      return unscaled;
    }
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
    case arrow::Type::FIXED_SIZE_BINARY:
      return std::string(CellBytes(data)[row]);
    default:
      Fail(ErrorKind::kInvalid, "a column of type {} has no single values", column.type()->ToString());
  }
}

std::shared_ptr<arrow::Array> ConstantColumn(const Type& type, const Value& value, int64_t length) {
  const auto arrow_type = ToArrowType(type);
  if (IsNull(value)) return Unwrap(arrow::MakeArrayOfNull(arrow_type, length));
  return Unwrap(arrow::MakeArrayFromScalar(*ToScalar(arrow_type, value), length));
}

}  // namespace calve
