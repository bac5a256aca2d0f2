#include "stream/cdc/source_type.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "base/error.h"
#include "spec/codec/json.h"

namespace calve {
namespace {

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kMicrosecond = 1'000;

struct NamedType {
  std::string_view name;
  TypeId id;
  Wire wire = Wire::kPlain;
  int64_t unit_nanos = 0;
};

// Any other logical type is stored as the type that it is built on.
constexpr auto kLogicalTypes = std::to_array<NamedType>({
    {"org.apache.kafka.connect.data.Date", TypeId::kDate, Wire::kDays},
    {"org.apache.kafka.connect.data.Time", TypeId::kTime, Wire::kTime, kMillisecond},
    {"org.apache.kafka.connect.data.Timestamp", TypeId::kTimestamp, Wire::kTimestamp, kMillisecond},
    {"io.debezium.time.Date", TypeId::kDate, Wire::kDays},
    {"io.debezium.time.Time", TypeId::kTime, Wire::kTime, kMillisecond},
    {"io.debezium.time.MicroTime", TypeId::kTime, Wire::kTime, kMicrosecond},
    {"io.debezium.time.NanoTime", TypeId::kTime, Wire::kTime, 1},
    {"io.debezium.time.Timestamp", TypeId::kTimestamp, Wire::kTimestamp, kMillisecond},
    {"io.debezium.time.MicroTimestamp", TypeId::kTimestamp, Wire::kTimestamp, kMicrosecond},
    {"io.debezium.time.NanoTimestamp", TypeId::kTimestampNs, Wire::kTimestamp, 1},
    {"io.debezium.time.ZonedTimestamp", TypeId::kTimestampTz},
    {"io.debezium.time.IsoDate", TypeId::kDate},
    {"io.debezium.time.IsoTime", TypeId::kTime},
    {"io.debezium.time.IsoTimestamp", TypeId::kTimestamp},
    {"io.debezium.data.Uuid", TypeId::kUuid},
    {"io.debezium.data.VariableScaleDecimal", TypeId::kString, Wire::kVariableDecimal},
    // For Avro's own instants, which Connect has no name for.
    {"calve.TimestampTz", TypeId::kTimestampTz, Wire::kTimestamp, kMillisecond},
    {"calve.MicroTimestampTz", TypeId::kTimestampTz, Wire::kTimestamp, kMicrosecond},
    {"calve.NanoTimestampTz", TypeId::kTimestampTzNs, Wire::kTimestamp, 1},
});

constexpr auto kConnectTypes = std::to_array<NamedType>({
    {"boolean", TypeId::kBoolean},
    {"int8", TypeId::kInt},
    {"int16", TypeId::kInt},
    {"int32", TypeId::kInt},
    {"int64", TypeId::kLong},
    {"float", TypeId::kFloat, Wire::kFloat},
    {"float32", TypeId::kFloat, Wire::kFloat},
    {"double", TypeId::kDouble},
    {"float64", TypeId::kDouble},
    {"string", TypeId::kString},
    {"bytes", TypeId::kBinary, Wire::kBase64},
    {"array", TypeId::kList},
    {"map", TypeId::kMap},
    {"struct", TypeId::kStruct},
});

// Any other is a string.
constexpr auto kMysqlTypes = std::to_array<NamedType>({
    {"tinyint", TypeId::kInt, Wire::kNumberText},
    {"smallint", TypeId::kInt, Wire::kNumberText},
    {"mediumint", TypeId::kInt, Wire::kNumberText},
    {"int", TypeId::kInt, Wire::kNumberText},
    {"integer", TypeId::kInt, Wire::kNumberText},
    {"year", TypeId::kInt, Wire::kNumberText},
    {"bigint", TypeId::kLong, Wire::kNumberText},
    {"bit", TypeId::kLong, Wire::kNumberText},
    {"float", TypeId::kFloat, Wire::kNumberText},
    {"double", TypeId::kDouble, Wire::kNumberText},
    {"real", TypeId::kDouble, Wire::kNumberText},
    {"decimal", TypeId::kDecimal, Wire::kNumberText},
    {"numeric", TypeId::kDecimal, Wire::kNumberText},
    {"date", TypeId::kDate},
    {"time", TypeId::kTime},
    {"datetime", TypeId::kTimestamp},
    {"timestamp", TypeId::kTimestamp},
    {"binary", TypeId::kBinary, Wire::kLatin1},
    {"varbinary", TypeId::kBinary, Wire::kLatin1},
    {"tinyblob", TypeId::kBinary, Wire::kLatin1},
    {"blob", TypeId::kBinary, Wire::kLatin1},
    {"mediumblob", TypeId::kBinary, Wire::kLatin1},
    {"longblob", TypeId::kBinary, Wire::kLatin1},
});

template <size_t kCount>
bool LookUpType(const std::array<NamedType, kCount>& types, std::string_view name, SourceType& out) {
  const auto found = std::ranges::find(types, name, &NamedType::name);
  if (found == types.end()) return false;
  out = {.field = {.type = Primitive(found->id)}, .wire = found->wire, .unit_nanos = found->unit_nanos};
  return true;
}

// A string keeps the digits that no decimal column can.
Type DecimalOrString(int64_t precision, int64_t scale) {
  precision = scale < 0 ? precision - scale : std::max(precision, scale);
  if (precision < 1 || precision > kMaxDecimalPrecision) return Primitive(TypeId::kString);
  return DecimalType(static_cast<int32_t>(precision), static_cast<int32_t>(std::max<int64_t>(scale, 0)));
}

void AddPart(SourceType& whole, std::string_view name, SourceType part) {
  part.field.name = name;
  whole.field.type.fields.push_back(part.field);
  whole.parts.push_back(std::move(part));
}

const Datum& SchemaMember(const Datum& schema, std::string_view key) {
  const Datum* member = schema.Find(key);
  if (member == nullptr) Fail(ErrorKind::kInvalid, "a type lacks {}", Quote(key));
  return *member;
}

SourceType ConnectDecimal(const Datum& parameters) {
  constexpr int64_t kMostScale = 16'383;  // PostgreSQL's.
  const std::optional<int64_t> scale = ParseInteger(parameters.TextOf("scale"));
  if (!scale || *scale < -kMostScale || *scale > kMostScale) Fail(ErrorKind::kInvalid, "a decimal has no proper scale");
  const int64_t precision = ParseInteger(parameters.TextOf("connect.decimal.precision"))
                                .value_or(kMaxDecimalPrecision + std::min<int64_t>(*scale, 0));
  return {.field = {.type = DecimalOrString(std::clamp<int64_t>(precision, 0, kMostScale), *scale)},
          .wire = Wire::kDecimal,
          .scale = static_cast<int32_t>(*scale)};
}

SourceType ConnectBaseType(const Datum& schema) {
  SourceType type;
  if (!LookUpType(kConnectTypes, schema.TextOf("type"), type)) {
    Fail(ErrorKind::kInvalid, "{} is no type of Kafka Connect", Quote(schema.TextOf("type")));
  }
  if (type.field.type.id == TypeId::kList) AddPart(type, "element", ReadConnectSchema(SchemaMember(schema, "items")));
  if (type.field.type.id == TypeId::kMap) {
    AddPart(type, "key", ReadConnectSchema(SchemaMember(schema, "keys")));
    AddPart(type, "value", ReadConnectSchema(SchemaMember(schema, "values")));
  }
  if (type.field.type.id == TypeId::kStruct) {
    for (const Datum& field : SchemaMember(schema, "fields").items) {
      AddPart(type, SchemaMember(field, "field").value.text, ReadConnectSchema(field));
    }
  }
  return type;
}

SourceType MysqlType(const std::string& text) {
  SourceType type{.field = {.type = Primitive(TypeId::kString)}};
  const size_t end = std::min(text.find_first_of("( "), text.size());
  const std::string name = text.substr(0, end);
  LookUpType(kMysqlTypes, name, type);
  const bool has_size = end < text.size() && text[end] == '(';
  const std::vector<std::string> size = Split(has_size ? text.substr(end + 1, text.find(')') - end - 1) : "", ',');
  const auto size_at = [&](size_t index) {
    return index < size.size() ? std::clamp<int64_t>(ParseInteger(Trim(size[index])).value_or(0), 0, 1000) : 0;
  };
  Type& column = type.field.type;
  const bool is_unsigned = text.contains("unsigned");
  if (column.id == TypeId::kDecimal) column = DecimalOrString(size_at(0), size_at(1));
  if (is_unsigned && (name == "int" || name == "integer")) column = Primitive(TypeId::kLong);
  if ((is_unsigned && name == "bigint") || (name == "bit" && size_at(0) == 64)) column = DecimalType(20, 0);
  return type;
}

}  // namespace

const SourceType* SourceType::Find(std::string_view name, size_t guess) const {
  if (guess < parts.size() && parts[guess].field.name == name) return &parts[guess];
  const auto found = std::ranges::find_if(parts, [&](const SourceType& part) { return part.field.name == name; });
  return found != parts.end() ? &*found : nullptr;
}

SourceType ReadConnectSchema(const Datum& schema) {
  const Datum none;
  const Datum* parameters = schema.Find("parameters");
  if (parameters == nullptr) parameters = &none;
  SourceType type;
  if (schema.TextOf("name") == "org.apache.kafka.connect.data.Decimal") return ConnectDecimal(*parameters);
  if (!LookUpType(kLogicalTypes, schema.TextOf("name"), type)) type = ConnectBaseType(schema);
  // What `calve changes` adds where Connect has no exact type.
  if (const std::string_view exact = parameters->TextOf("iceberg.type"); !exact.empty() && type.parts.empty()) {
    type.field.type = ReadPrimitiveName(exact);
  }
  return type;
}

SourceType ReadMysqlTypes(const Datum& types) {
  SourceType row{.field = {.type = Primitive(TypeId::kStruct)}};
  for (const Datum& item : types.items) AddPart(row, item.key, MysqlType(ToLower(item.value.text)));
  return row;
}

}  // namespace calve
