#include <arrow/array/array_nested.h>
#include <arrow/array/builder_nested.h>
#include <arrow/record_batch.h>

#include "base/error.h"
#include "data/arrow_status.h"
#include "data/variant.h"
#include "driver/driver.h"
#include "spec/value_codec.h"

namespace calve::driver {
namespace {

void AppendJson(arrow::ArrayBuilder& builder, const Type& type, const Json& value);

void AppendValue(arrow::ArrayBuilder& builder, const Type& type, const Value& value) {
  Check(builder.AppendArraySlice(*ConstantColumn(type, value, 1)->data(), 0, 1));
}

void AppendStruct(arrow::StructBuilder& builder, const Type& type, const Json& object) {
  Check(builder.Append());
  for (int index = 0; const Field& field : type.fields) {
    arrow::ArrayBuilder& child = *builder.field_builder(index++);
    if (object.contains(field.name) || IsNull(field.write_default)) {
      AppendJson(child, field.type, object.value(field.name, Json()));
    } else {
      AppendValue(child, field.type, field.write_default);
    }
  }
}

void AppendVariant(arrow::StructBuilder& builder, const VariantBytes& variant) {
  Check(builder.Append());
  AppendValue(*builder.field_builder(0), Primitive(TypeId::kBinary), variant.metadata);
  AppendValue(*builder.field_builder(1), Primitive(TypeId::kBinary), variant.value);
}

void AppendMap(arrow::MapBuilder& builder, const Type& type, const Json& map) {
  Check(builder.Append());
  for (const auto& [key, item] : map.items()) {
    AppendJson(*builder.key_builder(), type.fields[0].type, map.is_object() ? Json(key) : item.at("key"));
    AppendJson(*builder.item_builder(), type.fields[1].type, map.is_object() ? item : item.at("value"));
  }
}

void AppendJson(arrow::ArrayBuilder& builder, const Type& type, const Json& value) {
  if (value.is_null()) {
    Check(builder.AppendNull());
  } else if (type.id == TypeId::kStruct) {
    AppendStruct(dynamic_cast<arrow::StructBuilder&>(builder), type, value);
  } else if (type.id == TypeId::kVariant) {
    AppendVariant(dynamic_cast<arrow::StructBuilder&>(builder), VariantFromJson(value.dump()));
  } else if (type.id == TypeId::kMap) {
    AppendMap(dynamic_cast<arrow::MapBuilder&>(builder), type, value);
  } else if (type.id == TypeId::kList) {
    auto& list = dynamic_cast<arrow::ListBuilder&>(builder);
    Check(list.Append());
    for (const Json& element : value) AppendJson(*list.value_builder(), type.fields[0].type, element);
  } else {
    AppendValue(builder, type, ValueFromJson(value, type));
  }
}

}  // namespace

Value ValueFromJson(const Json& value, const Type& type) {
  if (value.is_null()) return {};
  std::optional<Value> parsed = FromText(type, value.is_string() ? value.get<std::string>() : value.dump());
  if (!parsed) Fail(ErrorKind::kUsage, "{} is not a value of type {}", value.dump(), ToString(type));
  return *std::move(parsed);
}

Batch BatchFromJson(const Json& rows, const Schema& schema) {
  const Type type = StructType(schema.fields);
  const std::unique_ptr<arrow::ArrayBuilder> builder = Unwrap(arrow::MakeBuilder(ToArrowType(type)));
  for (const Json& row : rows) AppendJson(*builder, type, row);
  const std::shared_ptr<arrow::Array> all = Unwrap(builder->Finish());
  std::vector<std::shared_ptr<arrow::ArrayData>> columns = all->data()->child_data;
  for (size_t index = 0; index < columns.size(); ++index) columns[index]->type = ToArrowType(schema.fields[index].type);
  return arrow::RecordBatch::Make(ToArrowSchema(schema), all->length(), std::move(columns));
}

}  // namespace calve::driver
