#include "table/scan/read_schema.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "data/arrow_columns.h"
#include "spec/metadata_columns.h"

namespace calve {
namespace {

std::vector<ColumnData> DropAddedFields(std::vector<ColumnData> columns, const arrow::FieldVector& wanted) {
  columns.resize(wanted.size());
  for (const auto& [column, field] : std::views::zip(columns, wanted)) {
    if (field->type()->id() != arrow::Type::STRUCT) continue;
    column = column->Copy();
    column->type = field->type();
    column->child_data = DropAddedFields(std::move(column->child_data), field->type()->fields());
  }
  return columns;
}

void AddPathToRead(Schema& schema, const std::vector<const Field*>& path) {
  std::vector<Field>* siblings = &schema.fields;
  for (const Field* step : path) {
    auto field = std::ranges::find(*siblings, step->id, &Field::id);
    if (field == siblings->end()) {
      field = siblings->insert(field, *step);
      field->required = false;  // Files written since it was dropped lack it.
      if (step != path.back()) field->type.fields.clear();
    }
    siblings = &field->type.fields;
  }
}

}  // namespace

std::vector<Field> ScanMetadataColumns() {
  return {FileColumn(), PositionColumn(), RowIdColumn(), LastUpdatedColumn()};
}

void AddColumnToRead(Schema& schema, const TableMetadata& table, FieldId id, const Type* type) {
  if (schema.FindField(id) != nullptr) return;
  const auto add_from = [&](const Schema& source) {
    const Field* field = source.FindField(id);
    if (field == nullptr || (type != nullptr && field->type != *type) || !FindColumnPath(source, id)) return false;
    AddPathToRead(schema, source.PathTo(id));
    return true;
  };
  if (add_from(table.schema()) || add_from({.fields = ScanMetadataColumns()})) return;
  for (const auto& older : std::views::reverse(table.schemas)) {
    if (add_from(*older)) return;
  }
  Fail(ErrorKind::kInvalid, "no schema of the table has a column {} outside lists and maps", id);
}

Batch DropAddedColumns(const Batch& rows, const std::shared_ptr<arrow::Schema>& wanted) {
  return arrow::RecordBatch::Make(wanted, rows->num_rows(), DropAddedFields(rows->column_data(), wanted->fields()));
}

std::map<FieldId, Value> IdentityConstants(const TableMetadata& table, const DataFile& file) {
  std::map<FieldId, Value> constants;
  for (const auto& [field, value] : std::views::zip(table.SpecById(file.spec_id).fields, file.partition)) {
    if (field.transform.kind == TransformKind::kIdentity) constants[field.source_id] = value;
  }
  return constants;
}

std::shared_ptr<const NameMapping> NameMappingOf(const TableMetadata& table) {
  const std::string json = GetString(table.properties, kNameMappingProperty);
  return json.empty() ? nullptr : std::make_shared<NameMapping>(NameMappingFromJson(json));
}

}  // namespace calve
