#include "spec/type.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace calve {
namespace {

constexpr std::array<std::string_view, 23> kTypeNames = {
    "boolean",   "int",         "long",         "float",          "double", "decimal", "date",  "time",
    "timestamp", "timestamptz", "timestamp_ns", "timestamptz_ns", "string", "uuid",    "fixed", "binary",
    "unknown",   "variant",     "geometry",     "geography",      "struct", "list",    "map"};
static_assert(kTypeNames.size() == static_cast<size_t>(TypeId::kMap) + 1);

std::string SpatialTypeName(const Type& type) {
  const std::string_view name = ToString(type.id);
  if (type.algorithm.empty()) return type.crs.empty() ? std::string(name) : Format("{}({})", name, type.crs);
  return Format("{}({}, {})", name, type.crs.empty() ? kDefaultCrs : type.crs, type.algorithm);
}

std::string NestedTypeName(const Type& type) {
  std::vector<std::string> parts;
  parts.reserve(type.fields.size());
  for (const Field& field : type.fields) {
    parts.push_back(type.id == TypeId::kStruct ? field.name + ": " + ToString(field.type) : ToString(field.type));
  }
  return Format("{}<{}>", ToString(type.id), Join(parts, ", "));
}

}  // namespace

bool Type::operator==(const Type& other) const {
  return id == other.id && precision == other.precision && scale == other.scale && length == other.length &&
         crs == other.crs && algorithm == other.algorithm && fields == other.fields;
}

bool Field::operator==(const Field& other) const {
  return id == other.id && name == other.name && required == other.required && doc == other.doc && type == other.type &&
         std::is_eq(Compare(initial_default, other.initial_default)) &&
         std::is_eq(Compare(write_default, other.write_default));
}

Type DecimalType(int32_t precision, int32_t scale) {
  return {.id = TypeId::kDecimal, .precision = precision, .scale = scale};
}

Type FixedType(int32_t length) { return {.id = TypeId::kFixed, .length = length}; }

Type StructType(std::vector<Field> fields) { return {.id = TypeId::kStruct, .fields = std::move(fields)}; }

Type ListType(FieldId element_id, Type element, bool element_required) {
  Type list = Primitive(TypeId::kList);
  list.fields.push_back(
      {.id = element_id, .name = "element", .type = std::move(element), .required = element_required});
  return list;
}

Type MapType(FieldId key_id, Type key, FieldId value_id, Type value, bool value_required) {
  Type map = Primitive(TypeId::kMap);
  map.fields.push_back({.id = key_id, .name = "key", .type = std::move(key), .required = true});
  map.fields.push_back({.id = value_id, .name = "value", .type = std::move(value), .required = value_required});
  return map;
}

std::string_view ToString(TypeId id) { return kTypeNames[static_cast<size_t>(id)]; }

std::string ToString(const Type& type) {
  if (type.is_nested()) return NestedTypeName(type);
  if (type.id == TypeId::kDecimal) return Format("decimal({}, {})", type.precision, type.scale);
  if (type.id == TypeId::kFixed) return Format("fixed[{}]", type.length);
  if (type.id == TypeId::kGeometry || type.id == TypeId::kGeography) return SpatialTypeName(type);
  return std::string(ToString(type.id));
}

int32_t DecimalByteWidth(int32_t precision) {
  const Int128 largest = PowerOfTen(precision) - 1;
  int32_t width = 1;
  while ((largest >> ((8 * width) - 1)) != 0) ++width;
  return width;
}

bool CanPromote(const Type& from, const Type& to) {
  if (from.id == TypeId::kInt) return to.id == TypeId::kLong;
  if (from.id == TypeId::kFloat) return to.id == TypeId::kDouble;
  return from.id == TypeId::kDecimal && to.id == TypeId::kDecimal && from.scale == to.scale &&
         from.precision < to.precision;
}

int MinFormatVersion(const Type& type) {
  switch (type.id) {
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
    case TypeId::kUnknown:
    case TypeId::kVariant:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      return 3;
    default:
      break;
  }
  int version = 1;
  for (const Field& field : type.fields) version = std::max(version, MinFormatVersion(field.type));
  return version;
}

}  // namespace calve
