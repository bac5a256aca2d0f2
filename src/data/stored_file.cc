#include "data/stored_file.h"

#include <arrow/util/key_value_metadata.h>

#include <set>

#include "base/error.h"
#include "base/limits.h"
#include "data/arrow_columns.h"

namespace calve {
namespace {

constexpr const char* kMeaningKey = "calve:type";
constexpr const char* kLengthKey = "calve:length";
constexpr const char* kCrsKey = "calve:crs";
constexpr const char* kAlgorithmKey = "calve:algorithm";

std::optional<Type> MeaningOf(const arrow::Field& field) {
  const auto& keys = field.metadata();
  if (!keys || !keys->Contains(kMeaningKey)) return std::nullopt;
  const auto value = [&](const char* key) { return keys->value(keys->FindKey(key)); };
  return Type{.id = static_cast<TypeId>(ParseInteger(value(kMeaningKey)).value()),
              .length = static_cast<int32_t>(ParseInteger(value(kLengthKey)).value()),
              .crs = value(kCrsKey),
              .algorithm = value(kAlgorithmKey)};
}

TypeId TimestampHolding(const arrow::TimestampType& stored) {
  const bool zoned = !stored.timezone().empty();
  if (stored.unit() == arrow::TimeUnit::NANO) return zoned ? TypeId::kTimestampTzNs : TypeId::kTimestampNs;
  return zoned ? TypeId::kTimestampTz : TypeId::kTimestamp;
}

std::optional<Type> PrimitiveHolding(const arrow::DataType& stored) {
  switch (stored.id()) {
    case arrow::Type::NA:
      return Primitive(TypeId::kUnknown);
    case arrow::Type::BOOL:
      return Primitive(TypeId::kBoolean);
    case arrow::Type::INT8:
    case arrow::Type::INT16:
    case arrow::Type::INT32:
    case arrow::Type::UINT8:
    case arrow::Type::UINT16:
      return Primitive(TypeId::kInt);
    case arrow::Type::INT64:
    case arrow::Type::UINT32:
      return Primitive(TypeId::kLong);
    case arrow::Type::UINT64:
      return DecimalType(20, 0);
    case arrow::Type::HALF_FLOAT:
    case arrow::Type::FLOAT:
      return Primitive(TypeId::kFloat);
    case arrow::Type::DOUBLE:
      return Primitive(TypeId::kDouble);
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(stored);
      return DecimalType(decimal.precision(), decimal.scale());
    }
    case arrow::Type::DATE32:
      return Primitive(TypeId::kDate);
    case arrow::Type::TIME32:
    case arrow::Type::TIME64:
      if (static_cast<const arrow::TimeType&>(stored).unit() == arrow::TimeUnit::NANO) return std::nullopt;
      return Primitive(TypeId::kTime);
    case arrow::Type::TIMESTAMP:
      return Primitive(TimestampHolding(static_cast<const arrow::TimestampType&>(stored)));
    case arrow::Type::STRING:
      return Primitive(TypeId::kString);
    case arrow::Type::BINARY:
      return Primitive(TypeId::kBinary);
    case arrow::Type::FIXED_SIZE_BINARY:
      return stored.byte_width() > 0 ? FixedType(stored.byte_width()) : Primitive(TypeId::kBinary);
    default:
      return std::nullopt;
  }
}

std::vector<Field> FieldsHolding(const arrow::FieldVector& stored, const std::string& parent, int depth);

Type TypeHolding(const arrow::Field& field, const std::string& path, int depth) {
  CheckNesting(depth);
  if (auto meaning = MeaningOf(field)) return *std::move(meaning);
  const arrow::DataType& stored = *field.type();
  const auto part = [&](const StoredField& child, const char* name) {
    return TypeHolding(*child, ChildPath(path, name), depth + 1);
  };
  if (stored.id() == arrow::Type::STRUCT) return StructType(FieldsHolding(stored.fields(), path, depth + 1));
  if (stored.id() == arrow::Type::LIST) return ListType(0, part(stored.field(0), "element"));
  if (stored.id() == arrow::Type::MAP) {
    const arrow::DataType& entry = *stored.field(0)->type();
    return MapType(0, part(entry.field(0), "key"), 0, part(entry.field(1), "value"));
  }
  if (auto primitive = PrimitiveHolding(stored)) return *std::move(primitive);
  Fail(ErrorKind::kInvalid, "column {} is stored as {}, which no Iceberg type holds exactly", Quote(path),
       stored.ToString());
}

std::vector<Field> FieldsHolding(const arrow::FieldVector& stored, const std::string& parent, int depth) {
  std::vector<Field> fields;
  std::set<std::string_view> names;
  for (const StoredField& field : stored) {
    if (field->name().empty() && field->type()->id() == arrow::Type::NA) continue;
    const std::string path = ChildPath(parent, field->name());
    if (!names.insert(field->name()).second) Fail(ErrorKind::kInvalid, "two columns are named {}", Quote(path));
    if (!IsUtf8(path)) Fail(ErrorKind::kInvalid, "the name of column {} is not UTF-8", Quote(path));
    fields.push_back({.name = field->name(), .type = TypeHolding(*field, path, depth)});
  }
  return fields;
}

}  // namespace

StoredField WithFieldId(const StoredField& field, std::optional<FieldId> id) {
  if (!id) return field;
  return field->WithMergedMetadata(arrow::key_value_metadata({std::string(kFieldIdKey)}, {std::to_string(*id)}));
}

StoredField WithMeaning(const StoredField& field, const Type& type) {
  return field->WithMergedMetadata(arrow::key_value_metadata(
      {kMeaningKey, kLengthKey, kCrsKey, kAlgorithmKey},
      {std::to_string(static_cast<int>(type.id)), std::to_string(type.length), type.crs, type.algorithm}));
}

std::shared_ptr<arrow::DataType> StoredStruct(arrow::FieldVector fields) {
  if (fields.empty()) fields.push_back(arrow::field("", arrow::null()));
  return arrow::struct_(fields);
}

void SetMapEntries(arrow::ArrayData& map, const arrow::FieldVector& fields, std::string_view path) {
  const arrow::ArrayData& keys = *map.child_data.at(0);
  if (keys.GetNullCount() > 0) Fail(ErrorKind::kInvalid, "column {} has a null key", Quote(path));
  map.type = std::make_shared<arrow::MapType>(fields.at(0)->WithNullable(false), fields.at(1));
  map.child_data = {arrow::ArrayData::Make(map.type->field(0)->type(), keys.length, {nullptr}, map.child_data, 0)};
}

Schema SchemaOfStored(const arrow::FieldVector& fields) {
  Schema schema{.fields = FieldsHolding(fields, "", 1)};
  AssignFreshIds(schema.fields, 0);
  return schema;
}

std::string ChildPath(std::string_view parent, std::string_view name) {
  return parent.empty() ? std::string(name) : Format("{}.{}", parent, name);
}

void CheckNesting(int depth) {
  if (depth > ProcessLimits().nesting + 1) {
    Fail(ErrorKind::kInvalid, "its columns nest more than {} deep; raise --max-nesting", ProcessLimits().nesting);
  }
}

void CheckRecordCount(int64_t rows, int64_t record_count) {
  if (rows != record_count) {
    Fail(ErrorKind::kInvalid, "it has {}, but the table records {}", Plural(rows, "row"), FormatCount(record_count));
  }
}

}  // namespace calve
