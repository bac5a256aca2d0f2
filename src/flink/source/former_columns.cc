#include "flink/source/former_columns.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <ranges>
#include <set>

#include "base/error.h"
#include "data/arrow_columns.h"

namespace calve::jni {
namespace {

// So that a file without a field gives nulls for it.
void MakeNullIfMissing(std::vector<Field>& fields) {
  for (Field& field : fields) {
    field.required = false;
    field.initial_default = {};
    if (field.type.id == TypeId::kStruct) MakeNullIfMissing(field.type.fields);
  }
}

bool HoldsValuesOf(const Table& table, const Schema& schema, FieldId id, const FilesWork& work) {
  Schema projection = SelectFields(schema, {id});
  MakeNullIfMissing(projection.fields);
  const std::optional<ColumnPath> path = FindColumnPath(projection, id);
  if (!path) return false;
  const TaskReader reader(table, std::move(projection));
  for (const FilePiece& piece : work.pieces) {
    auto next = reader.Open(piece.task, piece.range);
    while (const Batch rows = next()) {
      if (ColumnAt(*rows, *path)->null_count() < rows->num_rows()) return true;
    }
  }
  return false;
}

}  // namespace

void RequireNoFormerValues(const Table& table, const SourceRequest& request, const FilesWork& work) {
  std::set<FieldId> wanted;  // With their former ids, as a column may have been retyped more than once.
  ForEachField(request.projection().fields, [&](const Field& field) { wanted.insert(field.id); });
  const Schema* next = nullptr;
  for (const auto& schema : table.metadata().schemas | std::views::reverse) {
    ForEachField(schema->fields, [&](const Field& field) {
      if (next == nullptr || next->FindField(field.id) != nullptr) return;
      const std::string name = schema->NameOf(field.id);
      const Field* heir = next->FindField(name);
      if (heir == nullptr || !wanted.contains(heir->id) || heir->type == field.type) return;
      if (schema->FindField(heir->id) != nullptr) return;
      wanted.insert(field.id);
      if (!HoldsValuesOf(table, *schema, field.id, work)) return;
      Fail(ErrorKind::kInvalid, "column {} of {} had another type in snapshot {}, which the job has yet to finish",
           Quote(name), table.Label(), work.snapshot_id);
    });
    next = schema.get();
  }
}

}  // namespace calve::jni
