#include "data/required_columns.h"

#include <arrow/record_batch.h>

#include "base/error.h"
#include "data/arrow_columns.h"

namespace calve {
namespace {

const std::vector<Field>& FieldsWithin(const Field& field) {
  static const std::vector<Field> kVariantParts = {
      {.name = "metadata", .type = Primitive(TypeId::kBinary), .required = true},
      {.name = "value", .type = Primitive(TypeId::kBinary), .required = true}};
  return field.type.id == TypeId::kVariant ? kVariantParts : field.type.fields;
}

// The array whose children are the field's own: for a map, its entries.
const arrow::ArrayData* HolderOf(const Field& field, const arrow::ArrayData& column) {
  return field.type.id == TypeId::kMap ? column.child_data[0].get() : &column;
}

bool MarksRequiredNulls(const Field& field, const arrow::ArrayData& column) {
  if (field.required && column.GetNullCount() > 0) return true;
  const std::vector<Field>& children = FieldsWithin(field);
  for (size_t at = 0; at < children.size(); ++at) {
    if (MarksRequiredNulls(children[at], *HolderOf(field, column)->child_data[at])) return true;
  }
  return false;
}

// The required field that is null in one cell, if any.
const Field* FindRequiredNull(const Field& field, const arrow::ArrayData& column, int64_t row) {
  if (column.IsNull(row)) return field.required ? &field : nullptr;
  int64_t begin = column.offset + row;
  int64_t end = begin + 1;
  const arrow::ArrayData& holder = *HolderOf(field, column);
  if (field.type.id == TypeId::kList || field.type.id == TypeId::kMap) {
    const int64_t shift = field.type.id == TypeId::kMap ? holder.offset : 0;
    begin = shift + column.GetValues<int32_t>(1)[row];
    end = shift + column.GetValues<int32_t>(1)[row + 1];
  }
  const std::vector<Field>& children = FieldsWithin(field);
  for (size_t at = 0; at < children.size(); ++at) {
    for (int64_t cell = begin; cell < end; ++cell) {
      if (const Field* found = FindRequiredNull(children[at], *holder.child_data[at], cell)) {
        return field.type.id == TypeId::kVariant ? &field : found;
      }
    }
  }
  return nullptr;
}

}  // namespace

void CheckRequired(const arrow::RecordBatch& batch, const Schema& schema) {
  for (size_t at = 0; at < schema.fields.size(); ++at) {
    const arrow::ArrayData& column = *batch.column_data()[at];
    if (!MarksRequiredNulls(schema.fields[at], column)) continue;
    for (int64_t row = 0; row < column.length; ++row) {
      if (const Field* field = FindRequiredNull(schema.fields[at], column, row)) {
        Fail(ErrorKind::kInvalid, "column {} is required, but a row has null there", Quote(schema.NameOf(field->id)));
      }
    }
  }
}

}  // namespace calve
