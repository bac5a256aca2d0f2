#include "stream/registry/shape.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "base/error.h"
#include "base/json_reader.h"
#include "base/json_writer.h"
#include "base/limits.h"

namespace calve {
namespace {

using avro::Kind;

bool HoldsValues(const avro::Node* node) { return node->kind != Kind::kNull; }

std::string LogicalTypeOf(const avro::Node& node) { return node.attributes.FindString("logicalType").value_or(""); }

// By their types' short names, unless two would share one.
void NameBranches(std::vector<AvroShape>& branches) {
  std::set<std::string> names;
  for (AvroShape& branch : branches) {
    const std::string& full = branch.node->name;
    branch.name = full.empty() ? std::string(avro::KindName(branch.node->kind)) : full.substr(full.rfind('.') + 1);
    names.insert(FoldName(branch.name));
  }
  if (names.size() == branches.size()) return;
  for (size_t index = 0; index < branches.size(); ++index) branches[index].name += Format("_{}", index);
}

class ShapeBuilder {
 public:
  AvroShape Build(const avro::Node& node) {
    // An envelope has each column twice, and a column that may be null takes three shapes.
    constexpr int64_t kShapesPerColumn = 8;
    if (++count_ > kShapesPerColumn * ProcessLimits().inferred_columns) {
      Fail(ErrorKind::kInvalid, "it has too many fields. Raise the limit with --max-columns");
    }
    if (std::ssize(path_) > int64_t{2} * ProcessLimits().nesting) {
      Fail(ErrorKind::kInvalid, "it is nested too deeply. Raise the limit with --max-nesting");
    }
    AvroShape shape{.node = &node,
                    .is_text = std::ranges::contains(path_, &node),
                    .is_uuid = node.kind == Kind::kFixed && node.size == 16 && LogicalTypeOf(node) == "uuid",
                    .is_choice = std::ranges::count_if(node.branches, HoldsValues) > 1};
    if (shape.is_text) return shape;
    path_.push_back(&node);
    for (const avro::RecordField& field : node.fields) shape.parts.emplace_back(Build(*field.type)).name = field.name;
    for (const avro::Node* branch : node.branches) shape.parts.push_back(Build(*branch));
    if (node.items != nullptr) shape.parts.push_back(Build(*node.items));
    path_.pop_back();
    if (shape.is_choice) NameBranches(shape.parts);
    return shape;
  }

 private:
  std::vector<const avro::Node*> path_;
  int64_t count_ = 0;
};

struct LogicalName {
  std::string_view avro;
  Kind kind;
  std::string_view connect;
};

constexpr std::array kLogicalNames = {
    LogicalName{"uuid", Kind::kString, "io.debezium.data.Uuid"},
    LogicalName{"date", Kind::kInt, "io.debezium.time.Date"},
    LogicalName{"time-millis", Kind::kInt, "io.debezium.time.Time"},
    LogicalName{"time-micros", Kind::kLong, "io.debezium.time.MicroTime"},
    LogicalName{"timestamp-millis", Kind::kLong, "calve.TimestampTz"},
    LogicalName{"timestamp-micros", Kind::kLong, "calve.MicroTimestampTz"},
    LogicalName{"timestamp-nanos", Kind::kLong, "calve.NanoTimestampTz"},
    LogicalName{"local-timestamp-millis", Kind::kLong, "io.debezium.time.Timestamp"},
    LogicalName{"local-timestamp-micros", Kind::kLong, "io.debezium.time.MicroTimestamp"},
    LogicalName{"local-timestamp-nanos", Kind::kLong, "io.debezium.time.NanoTimestamp"},
};

struct Meaning {
  std::string name;
  std::map<std::string, std::string, std::less<>> parameters;
};

// Avro has readers ignore a logical type that is unknown or does not suit its base.
Meaning LogicalMeaning(const avro::Node& node) {
  const std::string logical = LogicalTypeOf(node);
  for (const LogicalName& known : kLogicalNames) {
    if (known.avro == logical && known.kind == node.kind) return {.name = std::string(known.connect)};
  }
  const int32_t precision = node.attributes.FindInt("precision").value_or(0);
  const int32_t scale = node.attributes.FindInt("scale").value_or(0);
  const bool is_binary = node.kind == Kind::kBytes || node.kind == Kind::kFixed;
  if (logical == "decimal" && is_binary && precision > 0 && scale >= 0 && scale <= precision) {
    return {.name = "org.apache.kafka.connect.data.Decimal",
            .parameters = {{"scale", std::to_string(scale)}, {"connect.decimal.precision", std::to_string(precision)}}};
  }
  return {.name = node.name.starts_with("io.debezium.") ? node.name : ""};
}

Meaning MeaningOf(const AvroShape& shape) {
  if (shape.is_text) return {.name = "io.debezium.data.Json"};
  if (shape.is_uuid) return {.name = "io.debezium.data.Uuid"};
  const avro::Attributes& attributes = shape.node->attributes;
  const std::optional<std::string> name = attributes.FindString("connect.name");
  if (!name) return LogicalMeaning(*shape.node);
  Meaning meaning{.name = *name};
  if (const auto found = attributes.json.find("connect.parameters"); found != attributes.json.end()) {
    const JsonDocument parameters(found->second);
    for (const auto& [key, value] : parameters.root().Members()) {
      meaning.parameters.emplace(key, value.is_string() ? std::string(value.String()) : value.Text());
    }
  }
  if (const auto scale = attributes.FindInt("scale")) meaning.parameters.emplace("scale", std::to_string(*scale));
  return meaning;
}

std::string_view ConnectTypeOf(const AvroShape& shape) {
  if (shape.is_text || shape.is_uuid) return "string";
  switch (shape.node->kind) {
    case Kind::kInt:
      return "int32";
    case Kind::kLong:
      return "int64";
    case Kind::kFixed:
      return "bytes";
    case Kind::kNull:
    case Kind::kEnum:
      return "string";
    case Kind::kRecord:
      return shape.parts.empty() ? "boolean" : "struct";
    case Kind::kUnion:
      return shape.is_choice ? "struct" : "string";
    default:
      return avro::KindName(shape.node->kind);
  }
}

void WriteConnectSchema(const AvroShape& shape, std::string_view field, JsonWriter& json) {
  if (shape.node->kind == Kind::kUnion && !shape.is_choice) {
    if (const auto only = std::ranges::find_if(shape.parts, HoldsValues, &AvroShape::node); only != shape.parts.end()) {
      WriteConnectSchema(*only, field, json);
      return;
    }
  }
  const std::string_view type = ConnectTypeOf(shape);
  const Meaning meaning = MeaningOf(shape);
  json.BeginObject().MemberIfAny("field", field).Member("type", type).MemberIfAny("name", meaning.name);
  json.Key("optional").Bool(true);
  if (!meaning.parameters.empty()) {
    json.Key("parameters").BeginObject();
    for (const auto& [key, value] : meaning.parameters) json.Member(key, value);
    json.EndObject();
  }
  if (type == "struct") {
    json.ArrayMember("fields", shape.parts, [&](JsonWriter& out, const AvroShape& part) {
      if (!shape.is_choice || HoldsValues(part.node)) WriteConnectSchema(part, part.name, out);
    });
  } else if (!shape.parts.empty() && shape.node->items != nullptr) {
    if (type == "map") json.Key("keys").Raw(R"({"type":"string"})");
    WriteConnectSchema(shape.parts.front(), "", json.Key(type == "map" ? "values" : "items"));
  }
  json.EndObject();
}

}  // namespace

AvroShape ShapeOf(const avro::Node& root) { return ShapeBuilder().Build(root); }

std::string ConnectSchemaOf(const AvroShape& shape) {
  JsonWriter json;
  WriteConnectSchema(shape, "", json);
  return json.Finish();
}

}  // namespace calve
