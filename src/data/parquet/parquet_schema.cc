#include "data/parquet/parquet_schema.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>

#include "base/error.h"

namespace calve {
namespace {

using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::NodeVector;
using parquet::schema::PrimitiveNode;

struct LeafType {
  parquet::Type::type physical;
  std::shared_ptr<const LogicalType> logical = LogicalType::None();
  int length = -1;
};

LeafType DecimalLeaf(const Type& type) {
  const auto logical = LogicalType::Decimal(type.precision, type.scale);
  if (type.precision <= 9) return {parquet::Type::INT32, logical};
  if (type.precision <= 18) return {parquet::Type::INT64, logical};
  return {parquet::Type::FIXED_LEN_BYTE_ARRAY, logical, arrow::DecimalType::DecimalSize(type.precision)};
}

LogicalType::EdgeInterpolationAlgorithm EdgeAlgorithm(const Type& type) {
  using enum LogicalType::EdgeInterpolationAlgorithm;
  const std::string name = ToLower(type.algorithm);
  if (name.empty() || name == "spherical") return SPHERICAL;
  if (name == "vincenty") return VINCENTY;
  if (name == "thomas") return THOMAS;
  if (name == "andoyer") return ANDOYER;
  if (name == "karney") return KARNEY;
  Fail(ErrorKind::kInvalid, "Parquet has no edge algorithm {}", Quote(type.algorithm));
}

LeafType ToLeafType(const Type& type) {
  using enum parquet::Type::type;
  constexpr auto kMicros = LogicalType::TimeUnit::MICROS;
  constexpr auto kNanos = LogicalType::TimeUnit::NANOS;
  switch (type.id) {
    case TypeId::kBoolean:
      return {BOOLEAN};
    case TypeId::kInt:
      return {INT32};
    case TypeId::kLong:
      return {INT64};
    case TypeId::kFloat:
      return {FLOAT};
    case TypeId::kDouble:
      return {DOUBLE};
    case TypeId::kDecimal:
      return DecimalLeaf(type);
    case TypeId::kDate:
      return {INT32, LogicalType::Date()};
    case TypeId::kTime:
      return {INT64, LogicalType::Time(false, kMicros)};
    case TypeId::kTimestamp:
      return {INT64, LogicalType::Timestamp(false, kMicros)};
    case TypeId::kTimestampTz:
      return {INT64, LogicalType::Timestamp(true, kMicros)};
    case TypeId::kTimestampNs:
      return {INT64, LogicalType::Timestamp(false, kNanos)};
    case TypeId::kTimestampTzNs:
      return {INT64, LogicalType::Timestamp(true, kNanos)};
    case TypeId::kString:
      return {BYTE_ARRAY, LogicalType::String()};
    case TypeId::kUuid:
      return {FIXED_LEN_BYTE_ARRAY, LogicalType::UUID(), 16};
    case TypeId::kFixed:
      return {FIXED_LEN_BYTE_ARRAY, LogicalType::None(), type.length};
    case TypeId::kBinary:
      return {BYTE_ARRAY};
    case TypeId::kGeometry:
      return {BYTE_ARRAY, LogicalType::Geometry(type.crs)};
    case TypeId::kGeography:
      return {BYTE_ARRAY, LogicalType::Geography(type.crs, EdgeAlgorithm(type))};
    default:
      return {INT32, LogicalType::Null()};
  }
}

NodeVector ToNodes(const std::vector<Field>& fields, bool is_struct);

NodePtr ToNode(const Field& field, const std::string& name) {
  const auto repetition = field.required ? Repetition::REQUIRED : Repetition::OPTIONAL;
  const auto group = [&](const NodeVector& children, const std::shared_ptr<const LogicalType>& logical) {
    return GroupNode::Make(name, repetition, children, logical, field.id);
  };
  const auto repeated = [&](const char* entry) {
    return GroupNode::Make(entry, Repetition::REPEATED, ToNodes(field.type.fields, false));
  };
  const auto bytes = [](const char* part) {
    return PrimitiveNode::Make(part, Repetition::REQUIRED, parquet::Type::BYTE_ARRAY);
  };
  switch (field.type.id) {
    case TypeId::kStruct:
      if (field.type.fields.empty()) {
        Fail(ErrorKind::kInvalid, "column {} is a struct with no fields, which Parquet cannot hold", Quote(field.name));
      }
      return group(ToNodes(field.type.fields, true), nullptr);
    case TypeId::kList:
      return group({repeated("list")}, LogicalType::List());
    case TypeId::kMap:
      return group({repeated("key_value")}, LogicalType::Map());
    case TypeId::kVariant:
      return group({bytes("metadata"), bytes("value")}, LogicalType::Variant());
    default: {
      const LeafType leaf = ToLeafType(field.type);
      return PrimitiveNode::Make(name, repetition, leaf.logical, leaf.physical, leaf.length, field.id);
    }
  }
}

NodeVector ToNodes(const std::vector<Field>& fields, bool is_struct) {
  const auto is_unknown = [](const Field& field) { return field.type.id == TypeId::kUnknown; };
  const bool omit_unknown = is_struct && !std::ranges::all_of(fields, is_unknown);
  NodeVector nodes;
  std::set<std::string> names;
  for (const Field& field : fields) {
    if (omit_unknown && is_unknown(field)) continue;
    std::string name = SanitizeName(field.name);
    while (!names.insert(name).second) name += '_';  // "a.b" and "a_x2Eb" are spelled alike.
    nodes.push_back(ToNode(field, name));
  }
  return nodes;
}

}  // namespace

std::shared_ptr<GroupNode> ToParquetSchema(const Schema& schema) {
  if (schema.fields.empty()) Fail(ErrorKind::kInvalid, "Parquet cannot hold rows that have no columns");
  return std::static_pointer_cast<GroupNode>(
      GroupNode::Make("table", Repetition::REQUIRED, ToNodes(schema.fields, true)));
}

}  // namespace calve
