#include <cmath>
#include <utility>

#include "base/error.h"
#include "spec/codec/json.h"
#include "spec/validate.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

std::optional<int32_t> ParseTypeParameter(std::string_view text) {
  const std::optional<int64_t> number = ParseInteger(Trim(text));
  if (!number || !std::in_range<int32_t>(*number)) return std::nullopt;
  return static_cast<int32_t>(*number);
}

Type SpatialType(TypeId id, std::string_view arguments) {
  const size_t comma = id == TypeId::kGeography ? arguments.rfind(',') : std::string_view::npos;
  Type type{.id = id, .crs = std::string(Trim(arguments.substr(0, comma)))};
  if (comma != std::string_view::npos) type.algorithm = ToLower(Trim(arguments.substr(comma + 1)));
  if (ToUpper(type.crs) == kDefaultCrs) type.crs.clear();
  if (type.algorithm == "spherical") type.algorithm.clear();
  return type;
}

std::optional<Type> TypeWithArguments(TypeId id, std::string_view bracketed) {
  const bool square = id == TypeId::kFixed;
  if (!bracketed.starts_with(square ? '[' : '(') || !bracketed.ends_with(square ? ']' : ')')) return std::nullopt;
  const std::string_view arguments = bracketed.substr(1, bracketed.size() - 2);
  if (id == TypeId::kGeometry || id == TypeId::kGeography) return SpatialType(id, arguments);
  if (id == TypeId::kFixed) return ParseTypeParameter(arguments).transform(FixedType);
  const size_t comma = arguments.find(',');
  if (id != TypeId::kDecimal || comma == std::string_view::npos) return std::nullopt;
  const std::optional<int32_t> precision = ParseTypeParameter(arguments.substr(0, comma));
  const std::optional<int32_t> scale = ParseTypeParameter(arguments.substr(comma + 1));
  if (!precision || !scale || *precision > kMaxDecimalPrecision) return std::nullopt;
  return DecimalType(*precision, *scale);
}

std::optional<Type> ParsePrimitiveName(std::string_view text) {
  const size_t bracket = text.find_first_of("([");
  const std::string name = ToLower(Trim(text.substr(0, bracket)));
  for (uint8_t number = 0; number < std::to_underlying(TypeId::kStruct); ++number) {
    const auto id = static_cast<TypeId>(number);
    if (ToString(id) != name) continue;
    if (bracket != std::string_view::npos) return TypeWithArguments(id, text.substr(bracket));
    if (id != TypeId::kDecimal && id != TypeId::kFixed) return Primitive(id);
  }
  return std::nullopt;
}

Value ReadDefaultJson(const JsonView& field, std::string_view key, const Type& type) {
  const std::optional<JsonView> json = field.Find(key);
  if (!json) return {};
  if (type.is_nested()) return json->Text();
  std::optional<Value> value = FromText(type, json->is_string() ? std::string(json->String()) : json->Text());
  if (!value) json->Reject(Format("{} is no value of type {}", Quote(json->Text()), ToString(type)));
  return std::move(*value);
}

void WriteDefaultJson(JsonWriter& out, std::string_view key, const Type& type, const Value& value) {
  if (IsNull(value)) return;
  out.Key(key);
  if (type.is_nested()) {
    out.Raw(JsonDocument(std::get<std::string>(value)).root().Text());
    return;
  }
  const std::string text = ToText(type, value);
  const auto* real = std::get_if<double>(&value);
  if (real != nullptr && std::isfinite(*real)) {
    out.Raw(text.find_first_of(".e") == std::string::npos ? text + ".0" : text);  // Java refuses 1 for 1.0.
  } else if (type.id == TypeId::kBoolean || type.id == TypeId::kInt || type.id == TypeId::kLong) {
    out.Raw(text);
  } else {
    out.String(text);
  }
}

Type ReadTypeJson(const JsonView& json);

std::vector<Field> ReadFieldsJson(const JsonView& json) {
  std::vector<Field> fields;
  for (const JsonView& item : json.Get("fields").Items()) {
    Field field{.id = item.Get("id").Int(),
                .name = std::string(item.Get("name").String()),
                .type = ReadTypeJson(item.Get("type")),
                .required = item.Get("required").Bool(),
                .doc = item.StringOrEmpty("doc")};
    field.initial_default = ReadDefaultJson(item, "initial-default", field.type);
    field.write_default = ReadDefaultJson(item, "write-default", field.type);
    fields.push_back(std::move(field));
  }
  return fields;
}

Type ReadTypeJson(const JsonView& json) {
  if (json.is_string()) {
    std::optional<Type> type = ParsePrimitiveName(json.String());
    if (!type) json.Reject(Format("{} is not a type", Quote(json.String())));
    return std::move(*type);
  }
  const std::string_view kind = json.Get("type").String();
  if (kind == "struct") return StructType(ReadFieldsJson(json));
  if (kind == "list") {
    return ListType(json.Get("element-id").Int(), ReadTypeJson(json.Get("element")),
                    json.Get("element-required").Bool());
  }
  if (kind != "map") json.Reject(Format("{} is not a nested type", Quote(kind)));
  return MapType(json.Get("key-id").Int(), ReadTypeJson(json.Get("key")), json.Get("value-id").Int(),
                 ReadTypeJson(json.Get("value")), json.Get("value-required").Bool());
}

void WriteTypeJson(JsonWriter& out, const Type& type);

void WriteFieldJson(JsonWriter& out, const Field& field) {
  out.BeginObject().Member("id", field.id).Member("name", field.name).Key("required").Bool(field.required);
  WriteTypeJson(out.Key("type"), field.type);
  out.MemberIfAny("doc", field.doc);
  WriteDefaultJson(out, "initial-default", field.type, field.initial_default);
  WriteDefaultJson(out, "write-default", field.type, field.write_default);
  out.EndObject();
}

void WriteChildJson(JsonWriter& out, const std::string& role, const Field& child) {
  WriteTypeJson(out.Member(role + "-id", child.id).Key(role), child.type);
  if (role != "key") out.Key(role + "-required").Bool(child.required);
}

void WriteTypeJson(JsonWriter& out, const Type& type) {
  if (!type.is_nested()) {
    out.String(ToString(type));
    return;
  }
  out.BeginObject().Member("type", ToString(type.id));
  if (type.id == TypeId::kStruct) {
    out.ArrayMember("fields", type.fields, WriteFieldJson);
  } else if (type.id == TypeId::kList) {
    WriteChildJson(out, "element", type.fields[0]);
  } else {
    WriteChildJson(out, "key", type.fields[0]);
    WriteChildJson(out, "value", type.fields[1]);
  }
  out.EndObject();
}

}  // namespace

Type ReadPrimitiveName(std::string_view text) {
  std::optional<Type> type = ParsePrimitiveName(text);
  if (!type) Fail(ErrorKind::kInvalid, "{} is no primitive type", Quote(text));
  return *std::move(type);
}

Schema ReadSchemaJson(const JsonView& json) {
  Schema schema{.id = json.FindInt("schema-id").value_or(0),
                .fields = ReadFieldsJson(json),
                .identifier_field_ids = ReadIdsMember(json, "identifier-field-ids")};
  try {
    ValidateFields(schema.fields);
  } catch (const Error& error) {
    json.Reject(error.what());
  }
  for (const FieldId id : schema.identifier_field_ids) {
    if (schema.FindField(id) == nullptr) json.Reject(Format("identifier field {} is not in the schema", id));
  }
  return schema;
}

void WriteSchemaJson(JsonWriter& out, const Schema& schema) {
  out.BeginObject().Member("type", "struct").Member("schema-id", schema.id);
  if (!schema.identifier_field_ids.empty()) WriteIdsMember(out, "identifier-field-ids", schema.identifier_field_ids);
  out.ArrayMember("fields", schema.fields, WriteFieldJson).EndObject();
}

std::string SchemaToJson(const Schema& schema) {
  JsonWriter out;
  WriteSchemaJson(out, schema);
  return out.Finish();
}

Schema SchemaFromJson(std::string_view json) { return ReadSchemaJson(JsonDocument(json).root()); }

}  // namespace calve
