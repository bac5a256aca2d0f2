#include "data/foreign/exported.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/builder_binary.h>
#include <arrow/extension/json.h>
#include <arrow/extension/uuid.h>
#include <arrow/record_batch.h>

#include "data/arrow_columns.h"
#include "data/arrow_status.h"
#include "data/variant.h"

namespace calve {
namespace {

std::shared_ptr<arrow::Field> ExportedField(const Type& type, const std::shared_ptr<arrow::Field>& field) {
  if (type.id == TypeId::kUuid) return field->WithType(arrow::extension::uuid());
  if (type.id == TypeId::kVariant) return field->WithType(arrow::extension::json());
  if (!type.is_nested()) return field;
  arrow::FieldVector children = (type.id == TypeId::kMap ? field->type()->field(0) : field)->type()->fields();
  for (size_t i = 0; i < children.size(); ++i) children[i] = ExportedField(type.fields[i].type, children[i]);
  if (type.id == TypeId::kStruct) return field->WithType(arrow::struct_(children));
  if (type.id == TypeId::kList) return field->WithType(arrow::list(children[0]));
  return field->WithType(std::make_shared<arrow::MapType>(children[0], children[1]));
}

std::shared_ptr<arrow::ArrayData> VariantsAsJson(const arrow::ArrayData& variants) {
  const arrow::StructArray column(variants.Copy());
  const CellBytes metadata(*column.field(0)->data());
  const CellBytes values(*column.field(1)->data());
  arrow::StringBuilder texts;
  std::string text;
  for (int64_t row = 0; row < column.length(); ++row) {
    text.clear();
    // A required variant in a struct that is null has a cell with nothing in it.
    if (column.IsValid(row) && !metadata[row].empty()) AppendVariantAsJson(metadata[row], values[row], text);
    Check(column.IsNull(row) ? texts.AppendNull() : texts.Append(text));
  }
  return Unwrap(texts.Finish())->data();
}

std::shared_ptr<arrow::ArrayData> Retyped(const arrow::ArrayData& data, const std::shared_ptr<arrow::DataType>& type) {
  const bool is_variant = data.type->id() == arrow::Type::STRUCT && type->id() == arrow::Type::EXTENSION;
  std::shared_ptr<arrow::ArrayData> copy = is_variant ? VariantsAsJson(data) : data.Copy();
  copy->type = type;
  for (int i = 0; i < type->num_fields(); ++i)
    copy->child_data[i] = Retyped(*data.child_data[i], type->field(i)->type());
  return copy;
}

}  // namespace

std::shared_ptr<arrow::Schema> ExportedSchema(const Schema& schema) {
  arrow::FieldVector fields;
  for (const Field& field : schema.fields) fields.push_back(ExportedField(field.type, ToArrowField(field)));
  return arrow::schema(std::move(fields));
}

Batch ExportedBatch(const Batch& batch, const std::shared_ptr<arrow::Schema>& schema) {
  arrow::ArrayDataVector columns;
  for (int i = 0; i < batch->num_columns(); ++i) {
    columns.push_back(Retyped(*batch->column_data(i), schema->field(i)->type()));
  }
  return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(columns));
}

}  // namespace calve
