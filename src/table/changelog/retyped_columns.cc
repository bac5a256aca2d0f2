#include "table/changelog/retyped_columns.h"

#include <ranges>
#include <set>

namespace calve {
namespace {

// The snapshot that did it may have expired, and the column may have been renamed before or since, so this looks at
// the schema that follows the last one with the id.
bool WasRetyped(const TableMetadata& table, FieldId id) {
  const Schema* next = nullptr;
  for (const auto& schema : table.schemas | std::views::reverse) {
    if (const Field* field = schema->FindField(id)) {
      const Field* heir = next != nullptr ? next->FindField(schema->NameOf(id)) : nullptr;
      return heir != nullptr && heir->type != field->type && schema->FindField(heir->id) == nullptr;
    }
    next = schema.get();
  }
  return false;
}

}  // namespace

std::optional<std::string> FindRetypedColumn(const TableMetadata& table, const Schema& older, const Schema& newer) {
  if (older.id == newer.id) return std::nullopt;
  std::set<FieldId> gone;
  ForEachField(older.fields, [&](const Field& field) { gone.insert(field.id); });
  ForEachField(newer.fields, [&](const Field& field) { gone.erase(field.id); });
  for (const FieldId id : gone) {
    if (WasRetyped(table, id)) return older.NameOf(id);
  }
  return std::nullopt;
}

}  // namespace calve
