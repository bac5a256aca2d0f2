#include "data/arrow_columns.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "data/arrow_status.h"

namespace calve {
namespace {

int64_t MemoryOfColumn(const arrow::ArrayData& column) {
  constexpr int64_t kBookkeepingBytes = 512;
  int64_t bytes = kBookkeepingBytes;
  for (const auto& buffer : column.buffers) bytes += buffer ? buffer->capacity() : 0;
  for (const auto& child : column.child_data) bytes += MemoryOfColumn(*child);
  return bytes;
}

}  // namespace

std::optional<ColumnPath> FindColumnPath(const Schema& schema, FieldId id) {
  ColumnPath path;
  const std::vector<Field>* siblings = &schema.fields;
  for (const Field* field : schema.PathTo(id)) {
    if (field->id != id && field->type.id != TypeId::kStruct) return std::nullopt;
    path.push_back(static_cast<int>(field - siblings->data()));
    siblings = &field->type.fields;
  }
  if (path.empty()) return std::nullopt;
  return path;
}

std::shared_ptr<arrow::Array> ColumnAt(const arrow::RecordBatch& batch, const ColumnPath& path) {
  auto column = batch.column(path.front());
  for (size_t depth = 1; depth < path.size(); ++depth) {
    column = Unwrap(static_cast<const arrow::StructArray&>(*column).GetFlattenedField(path[depth]));
  }
  return column;
}

int64_t MemoryOf(const arrow::RecordBatch& batch) {
  int64_t bytes = 0;
  for (const ColumnData& column : batch.column_data()) bytes += MemoryOfColumn(*column);
  return bytes;
}

}  // namespace calve
