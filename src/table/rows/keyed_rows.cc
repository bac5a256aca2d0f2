#include "table/rows/keyed_rows.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "data/arrow_columns.h"
#include "data/row_filter.h"
#include "data/row_keys.h"

namespace calve {
namespace {

bool CanBeKey(const Type& type) {
  constexpr std::array kUnfit = {TypeId::kFloat,   TypeId::kDouble,   TypeId::kUnknown,
                                 TypeId::kVariant, TypeId::kGeometry, TypeId::kGeography};
  return !type.is_nested() && !std::ranges::contains(kUnfit, type.id);
}

std::shared_ptr<arrow::Array> KeyCells(const arrow::RecordBatch& batch, const Schema& schema, FieldId id) {
  return ColumnAt(batch, FindColumnPath(schema, id).value_or(ColumnPath{}));
}

void RefuseNullKeys(const arrow::RecordBatch& batch, const Schema& schema, FieldId id, int64_t rows_before) {
  const std::shared_ptr<arrow::Array> cells = KeyCells(batch, schema, id);
  if (cells->null_count() == 0) return;
  int64_t row = 0;
  while (cells->IsValid(row)) ++row;
  Fail(ErrorKind::kInvalid, "the key column {} is null in row {}", Quote(schema.NameOf(id)), rows_before + row + 1);
}

// The columns that are `wanted`, out of those of `fields`.
std::vector<ColumnData> PickColumns(const std::vector<ColumnData>& columns, const std::vector<Field>& fields,
                                    const std::vector<Field>& wanted) {
  std::vector<ColumnData> picked;
  for (const Field& field : wanted) {
    const auto source = std::ranges::find(fields, field.id, &Field::id);
    picked.push_back(columns[source - fields.begin()]->Copy());
    if (field.type.id != TypeId::kStruct) continue;
    picked.back()->type = ToArrowType(field.type);
    picked.back()->child_data = PickColumns(picked.back()->child_data, source->type.fields, field.type.fields);
  }
  return picked;
}

}  // namespace

void CheckBatchForm(const arrow::RecordBatch& batch, const Schema& schema) {
  if (batch.num_columns() != std::ssize(schema.fields)) {
    Fail(ErrorKind::kUsage, "the rows have {}, not {}", Plural(batch.num_columns(), "column"), schema.fields.size());
  }
  for (int index = 0; const Field& field : schema.fields) {
    const arrow::ArrayData& column = *batch.column_data(index++);
    if (column.type->Equals(ToArrowType(field.type)) && column.length == batch.num_rows()) continue;
    Fail(ErrorKind::kUsage, "column {} must hold {} of type {}, but holds {} of Arrow's {}", Quote(field.name),
         Plural(batch.num_rows(), "value"), ToString(field.type), column.length, column.type->ToString());
  }
}

std::vector<FieldId> ResolveKey(const Schema& schema, std::vector<FieldId> key) {
  if (key.empty()) key = schema.identifier_field_ids;
  if (key.empty()) Fail(ErrorKind::kUsage, "no key was given, and the table has no identifier fields");
  std::ranges::sort(key);
  key.erase(std::ranges::unique(key).begin(), key.end());
  for (const FieldId id : key) {
    const Field* field = schema.FindField(id);
    if (field == nullptr) Fail(ErrorKind::kUsage, "the key names field {}, but there is no such column", id);
    if (!FindColumnPath(schema, id)) {
      Fail(ErrorKind::kUsage, "{} cannot be part of a key: it is in a list or map", Quote(schema.NameOf(id)));
    }
    if (!CanBeKey(field->type)) {
      Fail(ErrorKind::kUsage, "{} cannot be part of a key: it is a {}", Quote(schema.NameOf(id)),
           ToString(field->type.id));
    }
  }
  return key;
}

KeyedRows::KeyedRows(RowBatches rows, std::vector<FieldId> key)
    : rows_(std::move(rows)), key_(ResolveKey(rows_.schema, std::move(key))) {
  std::vector<std::vector<uint8_t>> keep;
  for (const Batch& batch : rows_.batches) {
    CheckBatchForm(*batch, schema());
    for (const FieldId id : key_) RefuseNullKeys(*batch, schema(), id, size_);
    const auto number = static_cast<uint32_t>(keep.size());
    keep.emplace_back(batch->num_rows(), 1);
    const RowKeys keys(schema(), key_, *batch);
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      const auto earlier = places_.Put(keys[row], {.file = number, .row = static_cast<uint32_t>(row)});
      if (earlier) keep[earlier->file][earlier->row] = 0;
    }
    size_ += batch->num_rows();
  }
  size_ = 0;
  for (size_t number = 0; Batch& batch : rows_.batches) {
    batch = KeepRows(batch, keep[number++]);
    size_ += batch->num_rows();
  }
}

void KeyedRows::CheckKeyAgainst(const Schema& table) const {
  for (const FieldId id : ResolveKey(table, key_)) {
    const Type& given = schema().FindField(id)->type;
    const Type& stored = table.FindField(id)->type;
    if (given == stored || CanPromote(given, stored)) continue;
    Fail(ErrorKind::kUsage, "the key column {} is a {}, not a {}", Quote(table.NameOf(id)), ToString(stored),
         ToString(given));
  }
}

Expression KeyedRows::Bounds(const Schema& table) const {
  if (size_ == 0) return {.op = Op::kFalse};
  Expression bounds;
  for (const FieldId id : key_) {
    const Type& type = table.FindField(id)->type;
    if (type.id == TypeId::kUuid) continue;  // Engines disagree on their order.
    Value lower;
    Value upper;
    for (const Batch& batch : batches()) {
      const std::shared_ptr<arrow::Array> cells = KeyCells(*batch, schema(), id);
      for (int64_t row = 0; row < cells->length(); ++row) {
        Value value = ValueAt(*cells, row);
        if (IsNull(lower) || Compare(value, lower) < 0) lower = value;
        if (Compare(value, upper) > 0) upper = std::move(value);
      }
    }
    bounds = And(std::move(bounds), And({.op = Op::kGreaterOrEqual, .field_id = id, .type = type, .values = {lower}},
                                        {.op = Op::kLessOrEqual, .field_id = id, .type = type, .values = {upper}}));
  }
  return bounds;
}

RowBatches KeyedRows::KeyColumns() const {
  RowBatches keys{.schema = SelectFields(schema(), key_)};
  for (const Batch& batch : batches()) {
    keys.batches.push_back(
        arrow::RecordBatch::Make(ToArrowSchema(keys.schema), batch->num_rows(),
                                 PickColumns(batch->column_data(), schema().fields, keys.schema.fields)));
  }
  return keys;
}

}  // namespace calve
