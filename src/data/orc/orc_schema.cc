#include "data/orc/orc_schema.h"

#include "base/error.h"
#include "data/arrow_schema.h"

namespace calve {
namespace {

constexpr const char* kOrcIdKey = "iceberg.id";
constexpr const char* kOrcRequiredKey = "iceberg.required";
constexpr const char* kOrcLongKey = "iceberg.long-type";
constexpr const char* kOrcBinaryKey = "iceberg.binary-type";
constexpr const char* kOrcLengthKey = "iceberg.length";
constexpr const char* kOrcStructKey = "iceberg.struct-type";
constexpr const char* kOrcUnitKey = "iceberg.timestamp-unit";

using OrcType = std::unique_ptr<orc::Type>;

OrcType Marked(OrcType type, const char* key, const std::string& value) {
  type->setAttribute(key, value);
  return type;
}

OrcType ToOrcField(const Field& field);

OrcType ToOrcStruct(const std::vector<Field>& fields) {
  OrcType type = orc::createStructType();
  for (const Field& field : fields) {
    if (field.type.id != TypeId::kUnknown) type->addStructField(field.name, ToOrcField(field));
  }
  return type;
}

OrcType ToOrcType(const Type& type) {
  using orc::createPrimitiveType;
  const std::string name = ToUpper(ToString(type.id));
  switch (type.id) {
    case TypeId::kBoolean:
      return createPrimitiveType(orc::BOOLEAN);
    case TypeId::kInt:
      return createPrimitiveType(orc::INT);
    case TypeId::kLong:
    case TypeId::kTime:
      return Marked(createPrimitiveType(orc::LONG), kOrcLongKey, name);
    case TypeId::kFloat:
      return createPrimitiveType(orc::FLOAT);
    case TypeId::kDouble:
      return createPrimitiveType(orc::DOUBLE);
    case TypeId::kDecimal:
      return orc::createDecimalType(type.precision, type.scale);
    case TypeId::kDate:
      return createPrimitiveType(orc::DATE);
    case TypeId::kTimestamp:
      return Marked(createPrimitiveType(orc::TIMESTAMP), kOrcUnitKey, "MICROS");
    case TypeId::kTimestampTz:
      return Marked(createPrimitiveType(orc::TIMESTAMP_INSTANT), kOrcUnitKey, "MICROS");
    case TypeId::kTimestampNs:
      return Marked(createPrimitiveType(orc::TIMESTAMP), kOrcUnitKey, "NANOS");
    case TypeId::kTimestampTzNs:
      return Marked(createPrimitiveType(orc::TIMESTAMP_INSTANT), kOrcUnitKey, "NANOS");
    case TypeId::kString:
      return createPrimitiveType(orc::STRING);
    case TypeId::kFixed:
      return Marked(Marked(createPrimitiveType(orc::BINARY), kOrcBinaryKey, name), kOrcLengthKey,
                    std::to_string(type.length));
    case TypeId::kUuid:
    case TypeId::kBinary:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      return Marked(createPrimitiveType(orc::BINARY), kOrcBinaryKey, name);
    case TypeId::kVariant: {
      OrcType variant = Marked(orc::createStructType(), kOrcStructKey, name);
      variant->addStructField("metadata", createPrimitiveType(orc::BINARY));
      variant->addStructField("value", createPrimitiveType(orc::BINARY));
      return variant;
    }
    case TypeId::kStruct:
      return ToOrcStruct(type.fields);
    case TypeId::kList:
      return orc::createListType(ToOrcField(type.fields.at(0)));
    case TypeId::kMap:
      return orc::createMapType(ToOrcField(type.fields.at(0)), ToOrcField(type.fields.at(1)));
    case TypeId::kUnknown:
      break;
  }
  return nullptr;
}

OrcType ToOrcField(const Field& field) {
  for (const Field& child : field.type.fields) {
    if (child.type.id == TypeId::kUnknown && field.type.id != TypeId::kStruct) {
      Fail(ErrorKind::kInvalid, "column {} is a {}, which ORC cannot hold", Quote(field.name), ToString(field.type));
    }
  }
  return Marked(Marked(ToOrcType(field.type), kOrcIdKey, std::to_string(field.id)), kOrcRequiredKey,
                field.required ? "true" : "false");
}

std::string OrcAttribute(const orc::Type& type, const char* key) {
  return type.hasAttributeKey(key) ? type.getAttributeValue(key) : "";
}

Type OrcBinaryMeaning(const orc::Type& type) {
  const std::string name = OrcAttribute(type, kOrcBinaryKey);
  const int64_t length = ParseInteger(OrcAttribute(type, kOrcLengthKey)).value_or(0);
  if (name == "FIXED" && length > 0 && length <= INT32_MAX) return FixedType(static_cast<int32_t>(length));
  if (name == "UUID") return Primitive(TypeId::kUuid);
  if (name == "GEOMETRY") return Primitive(TypeId::kGeometry);
  return Primitive(name == "GEOGRAPHY" ? TypeId::kGeography : TypeId::kBinary);
}

Type OrcDecimalMeaning(const OrcColumn& column) {
  const uint64_t precision = column.type->getPrecision();
  const uint64_t scale = column.type->getScale();
  if (precision < 1 || precision > kMaxDecimalPrecision || scale > precision) {
    Fail(ErrorKind::kInvalid, "column {} is a decimal({}, {}), which no Iceberg type holds", Quote(column.path),
         precision, scale);
  }
  return DecimalType(static_cast<int32_t>(precision), static_cast<int32_t>(scale));
}

Type OrcPrimitiveMeaning(const OrcColumn& column, const NeedsNanos& needs_nanos) {
  const orc::Type& type = *column.type;
  const auto crs = [&] { return type.getCrs() == kDefaultCrs ? "" : type.getCrs(); };
  switch (type.getKind()) {
    case orc::BOOLEAN:
      return Primitive(TypeId::kBoolean);
    case orc::BYTE:
    case orc::SHORT:
    case orc::INT:
      return Primitive(TypeId::kInt);
    case orc::LONG:
      return Primitive(OrcAttribute(type, kOrcLongKey) == "TIME" ? TypeId::kTime : TypeId::kLong);
    case orc::FLOAT:
      return Primitive(TypeId::kFloat);
    case orc::DOUBLE:
      return Primitive(TypeId::kDouble);
    case orc::DECIMAL:
      return OrcDecimalMeaning(column);
    case orc::DATE:
      return Primitive(TypeId::kDate);
    case orc::TIMESTAMP:
      return Primitive(needs_nanos(type) ? TypeId::kTimestampNs : TypeId::kTimestamp);
    case orc::TIMESTAMP_INSTANT:
      return Primitive(needs_nanos(type) ? TypeId::kTimestampTzNs : TypeId::kTimestampTz);
    case orc::STRING:
    case orc::VARCHAR:
    case orc::CHAR:
      return Primitive(TypeId::kString);
    case orc::BINARY:
      return OrcBinaryMeaning(type);
    case orc::GEOMETRY:
      return {.id = TypeId::kGeometry, .crs = crs()};
    case orc::GEOGRAPHY: {
      const std::string algorithm = ToLower(orc::geospatial::AlgoToString(type.getAlgorithm()));
      return {.id = TypeId::kGeography, .crs = crs(), .algorithm = algorithm == "spherical" ? "" : algorithm};
    }
    default:
      Fail(ErrorKind::kInvalid, "column {} is a union, which no Iceberg type holds", Quote(column.path));
  }
}

StoredField OrcStoredField(const OrcColumn& column, const std::string& name, const NeedsNanos& needs_nanos) {
  arrow::FieldVector parts;
  for (const OrcColumn& child : column.children) parts.push_back(child.field);
  const orc::TypeKind kind = column.type->getKind();
  if (kind == orc::LIST) return arrow::field(name, arrow::list(parts.at(0)));
  if (kind == orc::MAP) {
    return arrow::field(name, std::make_shared<arrow::MapType>(parts.at(0)->WithNullable(false), parts.at(1)));
  }
  if (kind == orc::STRUCT) {
    const StoredField field = arrow::field(name, StoredStruct(parts));
    const bool is_variant = OrcAttribute(*column.type, kOrcStructKey) == "VARIANT";
    return is_variant ? WithMeaning(field, Primitive(TypeId::kVariant)) : field;
  }
  const Type meaning = OrcPrimitiveMeaning(column, needs_nanos);
  // Nothing makes the values of a fixed column equally long, so they are read as binary and checked in conversion.
  const bool is_binary = kind == orc::BINARY || kind == orc::GEOMETRY || kind == orc::GEOGRAPHY;
  return is_binary ? WithMeaning(arrow::field(name, arrow::binary()), meaning)
                   : arrow::field(name, ToArrowType(meaning));
}

OrcColumn DescribeOrcColumn(const orc::Type& type, const std::string& parent, const std::string& name,
                            const NeedsNanos& needs_nanos, int depth) {
  CheckNesting(depth);
  OrcColumn column{.path = ChildPath(parent, name), .type = &type};
  for (uint64_t at = 0; at < type.getSubtypeCount(); ++at) {
    std::string child = at == 0 ? "key" : "value";
    if (type.getKind() == orc::LIST) child = "element";
    if (type.getKind() == orc::STRUCT) child = type.getFieldName(at);
    column.children.push_back(DescribeOrcColumn(*type.getSubtype(at), column.path, child, needs_nanos, depth + 1));
  }
  const auto id = ParseInteger(OrcAttribute(type, kOrcIdKey));
  column.field = WithFieldId(OrcStoredField(column, name, needs_nanos), id);
  return column;
}

}  // namespace

std::unique_ptr<orc::Type> ToOrcSchema(const Schema& schema) { return ToOrcStruct(schema.fields); }

OrcColumn DescribeOrcColumns(const orc::Type& root, const NeedsNanos& needs_nanos) {
  if (root.getKind() != orc::STRUCT) Fail(ErrorKind::kInvalid, "it holds single values, not rows");
  return DescribeOrcColumn(root, "", "", needs_nanos, 0);
}

std::vector<const OrcColumn*> LeavesOf(const OrcColumn& column) {
  if (column.children.empty()) return {&column};
  std::vector<const OrcColumn*> leaves;
  for (const OrcColumn& child : column.children) leaves.append_range(LeavesOf(child));
  return leaves;
}

bool IsDeclaredInNanos(const orc::Type& type) { return OrcAttribute(type, kOrcUnitKey) == "NANOS"; }

}  // namespace calve
