#include "stream/publish/connect_json.h"

#include <arrow/array.h>
#include <arrow/util/base64.h>

#include <utility>

#include "data/arrow_columns.h"
#include "data/output/json_text.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

struct ConnectSpelling {
  std::string_view type;
  std::string_view logical_name;
  bool is_exact = true;  // Otherwise a parameter gives the Iceberg type.
};

ConnectSpelling SpellingInConnect(TypeId id) {
  // clang-format off
  switch (id) {
    case TypeId::kBoolean: return {"boolean"};
    case TypeId::kInt: return {"int32"};
    case TypeId::kLong: return {"int64"};
    case TypeId::kFloat: return {"float"};
    case TypeId::kDouble: return {"double"};
    case TypeId::kDecimal: return {"bytes", "org.apache.kafka.connect.data.Decimal"};
    case TypeId::kDate: return {"int32", "io.debezium.time.Date"};
    case TypeId::kTime: return {"int64", "io.debezium.time.MicroTime"};
    case TypeId::kTimestamp: return {"int64", "io.debezium.time.MicroTimestamp"};
    case TypeId::kTimestampTz: return {"string", "io.debezium.time.ZonedTimestamp"};
    case TypeId::kTimestampNs: return {"int64", "io.debezium.time.NanoTimestamp", false};
    case TypeId::kTimestampTzNs: return {"string", "io.debezium.time.ZonedTimestamp", false};
    case TypeId::kString: return {"string"};
    case TypeId::kUuid: return {"string", "io.debezium.data.Uuid"};
    case TypeId::kBinary: return {"bytes"};
    case TypeId::kFixed: case TypeId::kGeometry: case TypeId::kGeography: return {"bytes", "", false};
    case TypeId::kVariant: return {"string", "io.debezium.data.Json", false};
    case TypeId::kStruct: return {"struct"};
    case TypeId::kList: return {"array"};
    case TypeId::kMap: return {"map"};
    case TypeId::kUnknown: break;
  }
  // clang-format on
  return {"string", "", false};
}

void AppendQuotedBase64(std::string_view bytes, std::string& out) {
  out.append(1, '"').append(arrow::util::base64_encode(bytes)).append(1, '"');
}

}  // namespace

void WriteConnectSchema(JsonWriter& json, const Field& field, std::string_view member, const std::string& name) {
  const Type& type = field.type;
  const ConnectSpelling spelling = SpellingInConnect(type.id);
  const auto write_child = [&](const Field& child, std::string_view as) {
    WriteConnectSchema(json, child, as, name + '.' + SanitizeName(child.name));
  };
  json.BeginObject().Member("type", spelling.type);
  if (type.id == TypeId::kStruct) {
    json.ArrayMember("fields", type.fields, [&](JsonWriter&, const Field& child) { write_child(child, child.name); });
    json.Member("name", name);
  } else if (type.is_nested()) {
    for (const Field& child : type.fields) {
      json.Key(type.id == TypeId::kList ? "items" : &child == &type.fields.front() ? "keys" : "values");
      write_child(child, "");
    }
  }
  json.Key("optional").Bool(!field.required);
  if (!spelling.logical_name.empty()) json.Member("name", spelling.logical_name).Member("version", 1);
  if (type.id == TypeId::kDecimal) {
    json.Key("parameters").BeginObject().Member("scale", std::to_string(type.scale));
    json.Member("connect.decimal.precision", std::to_string(type.precision)).EndObject();
  } else if (!spelling.is_exact) {
    json.Key("parameters").BeginObject().Member("iceberg.type", ToString(type)).EndObject();
  }
  json.MemberIfAny("field", member).EndObject();
}

ConnectColumn::ConnectColumn(const Type& type, std::shared_ptr<arrow::Array> column)
    : type_(&type), column_(std::move(column)), text_(type, column_) {
  if (!type.is_nested()) return;
  const auto items = type.id == TypeId::kStruct ? column_ : static_cast<const arrow::ListArray&>(*column_).values();
  for (int i = 0; i < std::ssize(type.fields); ++i) {
    const auto child = type.id == TypeId::kList ? items : static_cast<const arrow::StructArray&>(*items).field(i);
    children_.emplace_back(type.fields[i].type, child);
    AppendJsonString(type.fields[i].name, keys_.emplace_back());
    keys_.back() += ':';
  }
}

void ConnectColumn::Append(int64_t row, std::string& out) const {
  if (text_.IsNull(row)) {
    out += "null";
    return;
  }
  switch (type_->id) {
    case TypeId::kDecimal:
      AppendQuotedBase64(DecimalToBytes(std::get<Int128>(ValueAt(*column_, row))), out);
      break;
    case TypeId::kDate:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampNs:
      AppendNumber(std::get<int64_t>(ValueAt(*column_, row)), out);
      break;
    case TypeId::kFixed:
    case TypeId::kBinary:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      AppendQuotedBase64(CellBytes(*column_->data())[row], out);
      break;
    case TypeId::kTimestampTz:
    case TypeId::kTimestampTzNs:
    case TypeId::kVariant:
      AppendString(row, out);
      break;
    case TypeId::kStruct:
      out += '{';
      for (size_t i = 0; i < children_.size(); ++i) {
        out.append(i > 0 ? "," : "").append(keys_[i]);
        children_[i].Append(row, out);
      }
      out += '}';
      break;
    case TypeId::kList:
    case TypeId::kMap:
      AppendItems(row, out);
      break;
    default:
      text_.AppendJson(row, out);
  }
}

void ConnectColumn::AppendString(int64_t row, std::string& out) const {
  constexpr std::string_view kUtc = "+00:00";
  std::string text;
  text_.AppendText(row, text);
  if (text.ends_with(kUtc)) text.replace(text.size() - kUtc.size(), kUtc.size(), "Z");
  AppendJsonString(text, out);
}

// A map is an object if its keys are strings, and otherwise an array of pairs.
void ConnectColumn::AppendItems(int64_t row, std::string& out) const {
  const auto& list = static_cast<const arrow::ListArray&>(*column_);
  const bool is_map = type_->id == TypeId::kMap;
  const bool is_object = is_map && SpellingInConnect(type_->fields[0].type.id).type == "string";
  out += is_object ? '{' : '[';
  for (int64_t item = list.value_offset(row); item < list.value_offset(row + 1); ++item) {
    if (item > list.value_offset(row)) out += ',';
    if (is_map && !is_object) out += '[';
    children_[0].Append(item, out);
    if (!is_map) continue;
    out += is_object ? ':' : ',';
    children_[1].Append(item, out);
    if (!is_object) out += ']';
  }
  out += is_object ? '}' : ']';
}

}  // namespace calve
