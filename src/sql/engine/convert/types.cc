#include "sql/engine/convert/types.h"

#include <set>

#include "base/error.h"
#include "sql/engine/convert/cells.h"
#include "sql/engine/convert/zoned_nanos.h"

namespace calve {
namespace {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;

// DuckDB ignores the case of names, and Iceberg allows none twice.
class DistinctNames {
 public:
  std::string Take(const std::string& wanted) {
    std::string name = wanted;
    for (int again = 1; !taken_.insert(ToLower(name)).second; ++again) name = Format("{}_{}", wanted, again);
    return name;
  }

 private:
  std::set<std::string> taken_;
};

Type FromEngineStruct(const LogicalType& type) {
  std::vector<Field> fields;
  for (const auto& [name, child] : duckdb::StructType::GetChildTypes(type)) {
    fields.push_back({.name = name.empty() ? Format("col{}", fields.size() + 1) : name, .type = FromEngineType(child)});
  }
  return StructType(std::move(fields));
}

Int128 UnscaledOf(const duckdb::Value& decimal) {
  return WithDecimalStorage(decimal.type().InternalType(),
                            [&]<typename T>(T /*type*/) { return WidenDecimal(decimal.GetValueUnsafe<T>()); });
}

}  // namespace

std::vector<std::string> EngineNames(const std::vector<Field>& fields) {
  DistinctNames distinct;
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.push_back(distinct.Take(field.name.empty() ? "_" : field.name));
  return names;
}

LogicalType ToEngineType(const Type& type) {
  switch (type.id) {
      // clang-format off
    case TypeId::kBoolean: return LogicalTypeId::BOOLEAN;
    case TypeId::kInt: return LogicalTypeId::INTEGER;
    case TypeId::kLong: return LogicalTypeId::BIGINT;
    case TypeId::kFloat: return LogicalTypeId::FLOAT;
    case TypeId::kDouble: return LogicalTypeId::DOUBLE;
    case TypeId::kDecimal: return LogicalType::DECIMAL(type.precision, type.scale);
    case TypeId::kDate: return LogicalTypeId::DATE;
    case TypeId::kTime: return LogicalTypeId::TIME;
    case TypeId::kTimestamp: return LogicalTypeId::TIMESTAMP;
    case TypeId::kTimestampTz: return LogicalTypeId::TIMESTAMP_TZ;
    case TypeId::kTimestampNs: return LogicalTypeId::TIMESTAMP_NS;
    case TypeId::kTimestampTzNs: return ZonedNanosType();
    case TypeId::kString: return LogicalTypeId::VARCHAR;
    case TypeId::kUuid: return LogicalTypeId::UUID;
    case TypeId::kFixed: case TypeId::kBinary: case TypeId::kGeometry: case TypeId::kGeography: return LogicalTypeId::BLOB;
    case TypeId::kVariant: return LogicalType::VARIANT();
    case TypeId::kList: return LogicalType::LIST(ToEngineType(type.fields[0].type));
    case TypeId::kMap: return LogicalType::MAP(ToEngineType(type.fields[0].type), ToEngineType(type.fields[1].type));
    case TypeId::kUnknown: return LogicalTypeId::SQLNULL;
    case TypeId::kStruct: break;
      // clang-format on
  }
  duckdb::child_list_t<LogicalType> children;
  for (const std::string& name : EngineNames(type.fields)) {
    children.emplace_back(name, ToEngineType(type.fields[children.size()].type));
  }
  // DuckDB has no struct without fields.
  if (children.empty()) children.emplace_back("_", LogicalTypeId::SQLNULL);
  return LogicalType::STRUCT(std::move(children));
}

duckdb::vector<LogicalType> ToEngineTypes(const Schema& schema) {
  duckdb::vector<LogicalType> types;
  types.reserve(schema.fields.size());
  for (const Field& field : schema.fields) types.push_back(ToEngineType(field.type));
  return types;
}

Type FromEngineType(const LogicalType& type) {
  using enum LogicalTypeId;
  switch (type.id()) {
      // clang-format off
    case SQLNULL: return Primitive(TypeId::kUnknown);
    case BOOLEAN: return Primitive(TypeId::kBoolean);
    case TINYINT: case SMALLINT: case INTEGER: case UTINYINT: case USMALLINT: return Primitive(TypeId::kInt);
    case BIGINT: case UINTEGER: case HUGEINT: return Primitive(TypeId::kLong);  // HUGEINT is what sum() gives.
    case UBIGINT: return DecimalType(20, 0);
    case FLOAT: return Primitive(TypeId::kFloat);
    case DOUBLE: return Primitive(TypeId::kDouble);
    case DECIMAL: return DecimalType(duckdb::DecimalType::GetWidth(type), duckdb::DecimalType::GetScale(type));
    case DATE: return Primitive(TypeId::kDate);
    case TIME: return Primitive(TypeId::kTime);
    case TIMESTAMP: case TIMESTAMP_SEC: case TIMESTAMP_MS: return Primitive(TypeId::kTimestamp);
    case TIMESTAMP_TZ: return Primitive(TypeId::kTimestampTz);
    case TIMESTAMP_NS: return Primitive(type == ZonedNanosType() ? TypeId::kTimestampTzNs : TypeId::kTimestampNs);
    case UUID: return Primitive(TypeId::kUuid);
    case BLOB: return Primitive(TypeId::kBinary);
    case VARIANT: return Primitive(TypeId::kVariant);
    case STRUCT: return FromEngineStruct(type);
    case LIST: return ListType(0, FromEngineType(duckdb::ListType::GetChildType(type)));
    case ARRAY: return ListType(0, FromEngineType(duckdb::ArrayType::GetChildType(type)));
    case MAP:
      return MapType(0, FromEngineType(duckdb::MapType::KeyType(type)), 0, FromEngineType(duckdb::MapType::ValueType(type)));
    default: return Primitive(TypeId::kString);
      // clang-format on
  }
}

Schema SchemaOfColumns(const std::vector<std::string>& names, const std::vector<LogicalType>& types) {
  DistinctNames distinct;
  Schema schema;
  for (size_t at = 0; at < names.size(); ++at) {
    schema.fields.push_back({.name = distinct.Take(names[at]), .type = FromEngineType(types[at])});
  }
  AssignFreshIds(schema.fields, 0);
  return schema;
}

duckdb::Value ToEngineValue(const Type& type, const Value& value) {
  duckdb::Vector vector(ToEngineType(type), 1);
  if (IsNull(value)) return duckdb::Value(vector.GetType());
  const auto with = [&]<typename T>(T cell) {
    *duckdb::FlatVector::GetDataUnsafe<T>(vector) = cell;
    duckdb::Value result = vector.GetValue(0);
    result.Reinterpret(vector.GetType());
    return result;
  };
  if (const auto* flag = std::get_if<bool>(&value)) return with(*flag);
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    const bool is_narrow = vector.GetType().InternalType() == duckdb::PhysicalType::INT32;
    return is_narrow ? with(static_cast<int32_t>(*integer)) : with(*integer);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return type.id == TypeId::kFloat ? with(static_cast<float>(*real)) : with(*real);
  }
  if (const auto* unscaled = std::get_if<Int128>(&value)) {
    return WithDecimalStorage(vector.GetType().InternalType(),
                              [&]<typename T>(T /*type*/) { return with(NarrowDecimal<T>(*unscaled)); });
  }
  const auto& bytes = std::get<std::string>(value);
  if (type.id == TypeId::kUuid) return with(UuidToEngine(bytes.data()));
  return with(duckdb::string_t(bytes));
}

std::optional<Value> FromEngineValue(const Type& type, const duckdb::Value& value) {
  if (value.type() != ToEngineType(type)) return std::nullopt;
  if (value.IsNull()) return Value();
  if (type.id == TypeId::kDecimal) return UnscaledOf(value);
  switch (value.type().InternalType()) {
    case duckdb::PhysicalType::BOOL:
      return value.GetValueUnsafe<bool>();
    case duckdb::PhysicalType::INT32:
      return int64_t{value.GetValueUnsafe<int32_t>()};
    case duckdb::PhysicalType::INT64:
      return value.GetValueUnsafe<int64_t>();
    case duckdb::PhysicalType::FLOAT:
      return double{value.GetValueUnsafe<float>()};
    case duckdb::PhysicalType::DOUBLE:
      return value.GetValueUnsafe<double>();
    case duckdb::PhysicalType::INT128: {
      const UuidBytes bytes = UuidFromEngine(value.GetValueUnsafe<duckdb::hugeint_t>());
      return std::string(bytes.data(), bytes.size());
    }
    case duckdb::PhysicalType::VARCHAR:
      return duckdb::StringValue::Get(value);
    default:
      return std::nullopt;
  }
}

}  // namespace calve
