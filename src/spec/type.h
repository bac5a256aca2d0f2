#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/value.h"

namespace calve {

enum class TypeId : uint8_t {
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kTimestampNs,
  kTimestampTzNs,
  kString,
  kUuid,
  kFixed,
  kBinary,
  kUnknown,
  kVariant,
  kGeometry,
  kGeography,
  kStruct,
  kList,
  kMap,
};

using FieldId = int32_t;

inline constexpr int32_t kMaxDecimalPrecision = 38;
inline constexpr std::string_view kDefaultCrs = "OGC:CRS84";

struct Field;

struct Type {
  TypeId id = TypeId::kUnknown;
  int32_t precision = 0;      // decimal
  int32_t scale = 0;          // decimal
  int32_t length = 0;         // fixed
  std::string crs;            // geometry, geography; empty for the default
  std::string algorithm;      // geography; empty for the default
  std::vector<Field> fields;  // A struct's fields; a list's "element"; a map's "key" and "value".

  bool is_nested() const { return id == TypeId::kStruct || id == TypeId::kList || id == TypeId::kMap; }
  bool operator==(const Type& other) const;
};

struct Field {
  FieldId id = 0;
  std::string name;
  Type type;
  bool required = false;
  std::string doc;
  Value initial_default;  // For a nested type, its JSON text.
  Value write_default;

  bool operator==(const Field& other) const;
};

inline Type Primitive(TypeId id) { return {.id = id}; }
Type DecimalType(int32_t precision, int32_t scale);
Type FixedType(int32_t length);
Type StructType(std::vector<Field> fields);
Type ListType(FieldId element_id, Type element, bool element_required = false);
Type MapType(FieldId key_id, Type key, FieldId value_id, Type value, bool value_required = false);

// The spec's name for a primitive ("decimal(9, 2)"); nested types as "struct<a: long, b: list<string>>".
std::string ToString(const Type& type);
std::string_view ToString(TypeId id);  // Without parameters: "decimal".

// The fewest bytes that hold every decimal of this precision in two's complement.
int32_t DecimalByteWidth(int32_t precision);

// Whether a column may change from one primitive type to another with its files left as they are. True only for the
// promotions that every engine reads: int to long, float to double, a wider decimal of the same scale.
bool CanPromote(const Type& from, const Type& to);

// The lowest table format version that has this type and all types in it.
int MinFormatVersion(const Type& type);

}  // namespace calve
