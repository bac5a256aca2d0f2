// The changes of table_changes.h to a table's partition spec.
#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "table/change/definition/schema_rules.h"
#include "table/change/table_changes.h"

namespace calve {
namespace {

// Looks in the current spec, then from the newest to the oldest.
const PartitionField* FindPartitionField(const TableMetadata& table,
                                         const std::function<bool(const PartitionField&)>& matches) {
  const auto search = [&](const PartitionSpec& spec) {
    const auto found = std::ranges::find_if(spec.fields, matches);
    return found != spec.fields.end() ? &*found : nullptr;
  };
  if (const PartitionField* current = search(table.spec())) return current;
  for (const PartitionSpec& spec : table.specs | std::views::reverse) {
    if (const PartitionField* field = search(spec)) return field;
  }
  return nullptr;
}

// Other engines join the fields of all specs into one struct, in which two cannot share a name.
bool HasNamesake(const TableMetadata& table, const PartitionField& field) {
  return FindPartitionField(table, [&](const PartitionField& other) {
           return other.name == field.name && other.field_id != field.field_id;
         }) != nullptr;
}

PartitionField ReuseOrNumber(const TableMetadata& table, PartitionField field, FieldId& last_id) {
  const PartitionField* known = FindPartitionField(table, [&](const PartitionField& other) {
    return other.source_id == field.source_id && other.transform == field.transform;
  });
  if (known != nullptr) return *known;
  field.field_id = ++last_id;
  if (HasNamesake(table, field) && field.transform.parameter > 0)
    field.name += Format("_{}", field.transform.parameter);
  if (HasNamesake(table, field)) field.name += Format("_{}", field.field_id);
  return field;
}

// In v1 a field's id is its position, so one that is not wanted keeps its place and becomes void.
std::vector<PartitionField> WithVoidFields(const TableMetadata& table, std::vector<PartitionField> fields) {
  const FieldId highest = fields.empty() ? 0 : std::ranges::max(fields, {}, &PartitionField::field_id).field_id;
  const auto current_end = kFirstPartitionFieldId + static_cast<FieldId>(table.spec().fields.size());
  for (FieldId id = kFirstPartitionFieldId; id < std::max(highest, current_end); ++id) {
    if (std::ranges::contains(fields, id, &PartitionField::field_id)) continue;
    const PartitionField* old = FindPartitionField(table, [&](const auto& field) { return field.field_id == id; });
    if (old == nullptr) Fail(ErrorKind::kInvalid, "no partition spec of this v1 table has the field id {}", id);
    fields.push_back(
        {.source_id = old->source_id, .field_id = id, .name = old->name, .transform = {.kind = TransformKind::kVoid}});
  }
  std::ranges::sort(fields, {}, &PartitionField::field_id);
  return fields;
}

void StageSpec(Attempt& attempt, const PartitionSpec& spec) {
  if (spec.fields == attempt.metadata().spec().fields) return;
  CheckPartitionNames(attempt.metadata().schema(), spec);
  attempt.Stage({update::AddSpec{spec}, update::SetDefaultSpec{}});
}

}  // namespace

Change SetPartitioning(std::vector<PartitionTerm> terms) {
  return [terms = std::move(terms)](Attempt& attempt) {
    const TableMetadata& table = attempt.metadata();
    PartitionSpec spec = BindPartitionTerms(terms, table.schema());
    FieldId last_id = table.last_partition_id;
    for (PartitionField& field : spec.fields) field = ReuseOrNumber(table, field, last_id);
    if (table.format_version == 1) spec.fields = WithVoidFields(table, std::move(spec.fields));
    StageSpec(attempt, spec);
  };
}

Change RenamePartitionField(std::string name, std::string new_name) {
  return [name = std::move(name), new_name = std::move(new_name)](Attempt& attempt) {
    PartitionSpec spec = attempt.metadata().spec();
    const auto field = std::ranges::find(spec.fields, name, &PartitionField::name);
    if (field == spec.fields.end()) Fail(ErrorKind::kUsage, "there is no partition field {}", Quote(name));
    field->name = new_name;
    if (HasNamesake(attempt.metadata(), *field)) {
      Fail(ErrorKind::kUsage, "another partition field has, or once had, the name {}", Quote(new_name));
    }
    StageSpec(attempt, spec);
  };
}

}  // namespace calve
