#include "spec/table_metadata.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"

namespace calve {

const Schema& TableMetadata::SchemaById(int32_t id) const {
  const auto found = std::ranges::find(schemas, id, &Schema::id);
  if (found == schemas.end()) Fail(ErrorKind::kInvalid, "the table has no schema {}", id);
  return **found;
}

const PartitionSpec& TableMetadata::SpecById(int32_t id) const {
  const auto found = std::ranges::find(specs, id, &PartitionSpec::id);
  if (found == specs.end()) Fail(ErrorKind::kInvalid, "the table has no partition spec {}", id);
  return *found;
}

const SortOrder& TableMetadata::SortOrderById(int32_t id) const {
  const auto found = std::ranges::find(sort_orders, id, &SortOrder::id);
  if (found == sort_orders.end()) Fail(ErrorKind::kInvalid, "the table has no sort order {}", id);
  return *found;
}

// From the end, where the snapshots that callers want most are.
const Snapshot* TableMetadata::FindSnapshot(SnapshotId id) const {
  for (const auto& snapshot : std::views::reverse(snapshots)) {
    if (snapshot->id == id) return snapshot.get();
  }
  return nullptr;
}

const Snapshot* TableMetadata::Head(std::string_view ref) const {
  const auto found = refs.find(ref);
  return found == refs.end() ? nullptr : FindSnapshot(found->second.snapshot_id);
}

const Snapshot* TableMetadata::ParentOf(const Snapshot& snapshot) const {
  return snapshot.parent_id ? FindSnapshot(*snapshot.parent_id) : nullptr;
}

const Field* TableMetadata::FindFieldInAnySchema(FieldId id) const {
  const Field* newest = nullptr;
  int32_t newest_schema_id = 0;
  for (const auto& candidate : std::views::reverse(schemas)) {
    const Field* field = candidate->FindField(id);
    if (field == nullptr) continue;
    if (candidate->id == current_schema_id) return field;
    if (newest == nullptr || candidate->id > newest_schema_id) {
      newest = field;
      newest_schema_id = candidate->id;
    }
  }
  return newest;
}

std::vector<Field> TableMetadata::PartitionTypeOf(const PartitionSpec& spec) const {
  std::vector<Field> fields;
  fields.reserve(spec.fields.size());
  for (const PartitionField& field : spec.fields) {
    fields.push_back(PartitionTupleField(field, FindFieldInAnySchema(field.source_id)));
  }
  return fields;
}

}  // namespace calve
