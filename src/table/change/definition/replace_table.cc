#include "table/change/replace_table.h"

#include <algorithm>
#include <utility>

#include "table/change/definition/column_properties.h"
#include "table/change/definition/schema_rules.h"
#include "table/commit/carried_progress.h"

namespace calve {
namespace {

std::vector<PartitionTerm> TermsOfSpec(const PartitionSpec& spec, const Schema& schema) {
  std::vector<PartitionTerm> terms;
  for (const PartitionField& field : spec.fields) {
    if (field.transform.kind != TransformKind::kVoid)
      terms.push_back({schema.NameOf(field.source_id), field.transform});
  }
  return terms;
}

std::vector<SortTerm> TermsOfOrder(const SortOrder& order, const Schema& schema) {
  std::vector<SortTerm> terms;
  terms.reserve(order.fields.size());
  for (const SortField& field : order.fields) {
    terms.push_back({{schema.NameOf(field.source_id), field.transform}, field.ascending, field.nulls_first});
  }
  return terms;
}

// Other branches are read with the new schema, so an id must never come to mean another type.
void CarryIdsOver(std::vector<Field>& fields, const std::vector<Field>& old_fields, FieldId& last_id) {
  for (Field& field : fields) {
    const auto old = std::ranges::find(old_fields, field.name, &Field::name);
    const bool carries_on = old != old_fields.end() &&
                            (field.type.is_nested() ? old->type.id == field.type.id
                                                    : old->type == field.type || CanPromote(old->type, field.type));
    field.id = carries_on ? old->id : ++last_id;
    CarryIdsOver(field.type.fields, carries_on ? old->type.fields : std::vector<Field>(), last_id);
  }
}

Schema ReplacementSchema(const TableMetadata& table, const Schema& wanted) {
  Schema schema{.fields = wanted.fields};
  FieldId last_id = table.last_column_id;
  CarryIdsOver(schema.fields, table.schema().fields, last_id);
  for (const FieldId id : wanted.identifier_field_ids) {
    schema.identifier_field_ids.push_back(RequireColumn(schema, wanted.NameOf(id)).id);
  }
  return schema;
}

void StageReplacementSchema(Attempt& attempt, const Schema& schema) {
  if (schema.SameColumns(attempt.metadata().schema())) return;
  CheckNewColumns({}, schema, {});
  const auto is_lost = [&](const auto& field) { return schema.FindField(field.source_id) == nullptr; };
  if (std::ranges::any_of(attempt.metadata().spec().fields, is_lost)) SetPartitioning({})(attempt);
  if (std::ranges::any_of(attempt.metadata().sort_order().fields, is_lost)) SetSortOrder({})(attempt);
  std::vector<Update> updates = {update::AddSchema{schema}, update::SetCurrentSchema{}};
  updates.append_range(PropertiesAfterSchemaChange(attempt.metadata(), schema));
  attempt.Stage(std::move(updates));
}

}  // namespace

Change ReplaceTable(TableDefinition definition) {
  return [definition = std::move(definition)](Attempt& attempt) {
    if (attempt.metadata().schemas.empty()) {
      CreateTable(definition)(attempt);
      return;
    }
    if (attempt.metadata().Head() != nullptr) {
      std::vector<Update> updates = ProgressAfterMove(attempt.metadata(), kMainBranch, nullptr);
      updates.emplace_back(update::RemoveSnapshotRef{std::string(kMainBranch)});
      attempt.Stage(std::move(updates));
    } else if (attempt.table().exists()) {
      attempt.Pin(std::string(kMainBranch));
    }
    Properties properties = definition.properties;
    UpgradeFormat(static_cast<int>(std::clamp<int64_t>(
        GetInteger(properties, "format-version", attempt.metadata().format_version), 0, INT32_MAX)))(attempt);
    properties.erase("format-version");
    StageReplacementSchema(attempt, ReplacementSchema(attempt.metadata(), definition.schema));
    SetPartitioning(TermsOfSpec(definition.spec, definition.schema))(attempt);
    SetSortOrder(TermsOfOrder(definition.sort_order, definition.schema))(attempt);
    UpdateProperties(std::move(properties))(attempt);
  };
}

std::vector<PartitionTerm> PartitionTermsOf(const TableMetadata& table) {
  return TermsOfSpec(table.spec(), table.schema());
}

std::vector<SortTerm> SortTermsOf(const TableMetadata& table) {
  return TermsOfOrder(table.sort_order(), table.schema());
}

}  // namespace calve
