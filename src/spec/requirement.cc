#include "base/text.h"
#include "spec/update.h"

namespace calve {
namespace {

std::optional<std::string> IdChange(std::string_view what, int32_t expected, int32_t actual) {
  if (expected == actual) return std::nullopt;
  return Format("the {} has changed from {} to {}", what, expected, actual);
}

struct RequirementCheck {
  using Breach = std::optional<std::string>;

  Breach operator()(const require::Absent& /*absent*/) const { return "the table already exists"; }

  Breach operator()(const require::Uuid& wanted) const {
    if (ToLower(wanted.uuid) == ToLower(table->uuid)) return std::nullopt;
    return Format("the table has been replaced: its UUID is {}, not {}", Quote(table->uuid), Quote(wanted.uuid));
  }

  Breach operator()(const require::RefAt& wanted) const {
    const auto found = table->refs.find(wanted.name);
    if (found == table->refs.end()) {
      return wanted.snapshot_id ? Breach(Format("ref {} no longer exists", Quote(wanted.name))) : std::nullopt;
    }
    const SnapshotId actual = found->second.snapshot_id;
    if (!wanted.snapshot_id) return Format("ref {} has been created, at snapshot {}", Quote(wanted.name), actual);
    if (*wanted.snapshot_id == actual) return std::nullopt;
    return Format("ref {} has moved from snapshot {} to {}", Quote(wanted.name), *wanted.snapshot_id, actual);
  }

  Breach operator()(const require::LastFieldId& wanted) const {
    return IdChange("last field id", wanted.id, table->last_column_id);
  }
  Breach operator()(const require::CurrentSchemaId& wanted) const {
    return IdChange("current schema", wanted.id, table->current_schema_id);
  }
  Breach operator()(const require::LastPartitionId& wanted) const {
    return IdChange("last partition field id", wanted.id, table->last_partition_id);
  }
  Breach operator()(const require::DefaultSpecId& wanted) const {
    return IdChange("default partition spec", wanted.id, table->default_spec_id);
  }
  Breach operator()(const require::DefaultSortOrderId& wanted) const {
    return IdChange("default sort order", wanted.id, table->default_sort_order_id);
  }

  const TableMetadata* table;
};

bool HoldsWithoutTable(const Requirement& requirement) {
  const auto* ref = std::get_if<require::RefAt>(&requirement);
  return std::holds_alternative<require::Absent>(requirement) || (ref != nullptr && !ref->snapshot_id);
}

}  // namespace

std::optional<std::string> FindUnmet(std::span<const Requirement> requirements, const TableMetadata* table) {
  for (const Requirement& requirement : requirements) {
    if (table == nullptr) {
      if (!HoldsWithoutTable(requirement)) return "the table does not exist";
    } else if (std::optional<std::string> breach = std::visit(RequirementCheck{table}, requirement)) {
      return breach;
    }
  }
  return std::nullopt;
}

}  // namespace calve
