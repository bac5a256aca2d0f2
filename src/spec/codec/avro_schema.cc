#include "spec/codec/avro_schema.h"

#include <set>

#include "base/json_writer.h"
#include "base/text.h"
#include "spec/schema.h"

namespace calve {
namespace {

class AvroSchemaWriter {
 public:
  std::string Write(std::string_view name, const std::vector<Field>& fields) {
    WriteRecord(name, fields);
    return out_.Finish();
  }

 private:
  void WriteRecord(std::string_view name, const std::vector<Field>& fields) {
    out_.BeginObject().Member("type", "record").Member("name", name).Key("fields").BeginArray();
    std::set<std::string> taken;
    for (const Field& field : fields) {
      std::string safe_name = SanitizeName(field.name);
      while (safe_name.empty() || !taken.insert(safe_name).second) safe_name += '_';
      out_.BeginObject().Member("name", safe_name).Key("type");
      WriteTypeOf(field);
      if (!field.required) out_.Key("default").Raw("null");
      if (safe_name != field.name) out_.Member("iceberg-field-name", field.name);
      out_.Member("field-id", field.id).EndObject();
    }
    out_.EndArray().EndObject();
  }

  void WriteTypeOf(const Field& field) {
    const bool in_union = !field.required && field.type.id != TypeId::kUnknown;
    if (in_union) out_.BeginArray().String("null");
    if (field.type.is_nested() || field.type.id == TypeId::kVariant) {
      WriteNested(field);
    } else {
      WritePrimitive(field.type);
    }
    if (in_union) out_.EndArray();
  }

  void WriteNested(const Field& field) {
    const std::vector<Field>& children = field.type.fields;
    const std::string record_name = Format("r{}", field.id);
    if (field.type.id == TypeId::kStruct) {
      WriteRecord(record_name, children);
    } else if (field.type.id == TypeId::kList) {
      out_.BeginObject().Member("type", "array").Member("element-id", children[0].id).Key("items");
      WriteTypeOf(children[0]);
      out_.EndObject();
    } else if (field.type.id == TypeId::kMap) {
      BeginLogical("array", "map").Key("items");
      WriteRecord(Format("k{}_v{}", children[0].id, children[1].id), children);
      out_.EndObject();
    } else {
      BeginLogical("record", "variant").Member("name", record_name).Key("fields");
      out_.Raw(R"([{"name":"metadata","type":"bytes"},{"name":"value","type":"bytes"}])").EndObject();
    }
  }

  void WritePrimitive(const Type& type) {
    switch (type.id) {
      case TypeId::kDate:
        BeginLogical("int", "date").EndObject();
        break;
      case TypeId::kTime:
        BeginLogical("long", "time-micros").EndObject();
        break;
      case TypeId::kTimestamp:
      case TypeId::kTimestampTz:
        BeginLogical("long", "timestamp-micros").Key("adjust-to-utc").Bool(type.id == TypeId::kTimestampTz).EndObject();
        break;
      case TypeId::kTimestampNs:
      case TypeId::kTimestampTzNs:
        BeginLogical("long", "timestamp-nanos")
            .Key("adjust-to-utc")
            .Bool(type.id == TypeId::kTimestampTzNs)
            .EndObject();
        break;
      case TypeId::kDecimal:
        WriteFixed(type, Format("decimal_{}_{}", type.precision, type.scale), DecimalByteWidth(type.precision));
        break;
      case TypeId::kUuid:
        WriteFixed(type, "uuid_fixed", 16);
        break;
      case TypeId::kFixed:
        WriteFixed(type, Format("fixed_{}", type.length), type.length);
        break;
      case TypeId::kBinary:
      case TypeId::kGeometry:
      case TypeId::kGeography:
        out_.String("bytes");
        break;
      default:
        out_.String(type.id == TypeId::kUnknown ? "null" : ToString(type.id));
    }
  }

  void WriteFixed(const Type& type, const std::string& name, int32_t size) {
    if (!defined_.insert(name).second) {
      out_.String(name);
      return;
    }
    out_.BeginObject().Member("type", "fixed").Member("name", name).Member("size", size);
    if (type.id != TypeId::kFixed) out_.Member("logicalType", ToString(type.id));
    if (type.id == TypeId::kDecimal) out_.Member("precision", type.precision).Member("scale", type.scale);
    out_.EndObject();
  }

  JsonWriter& BeginLogical(std::string_view type, std::string_view logical_type) {
    return out_.BeginObject().Member("type", type).Member("logicalType", logical_type);
  }

  JsonWriter out_;
  std::set<std::string> defined_;  // Avro allows a name to be defined only once.
};

}  // namespace

std::string AvroSchemaJson(std::string_view record_name, const std::vector<Field>& fields) {
  return AvroSchemaWriter().Write(record_name, fields);
}

}  // namespace calve
