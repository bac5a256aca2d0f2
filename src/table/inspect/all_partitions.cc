#include "table/inspect/all_partitions.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"

namespace calve {
namespace {

std::map<FieldId, Field> PartitionFieldsById(const TableMetadata& table) {
  std::vector<PartitionSpec> specs = table.specs;
  std::ranges::sort(specs, {}, &PartitionSpec::id);
  std::map<FieldId, Field> fields;
  for (const PartitionSpec& spec : specs) {
    for (const PartitionField& field : spec.fields) {
      const Field* source = table.schema().FindField(field.source_id);
      if (source == nullptr) continue;
      // Version 1 drops a field by making it void, which says nothing of the type of the old values.
      if (field.transform.kind != TransformKind::kVoid || !fields.contains(field.field_id)) {
        fields[field.field_id] = PartitionTupleField(field, source);
      }
      fields[field.field_id].name = field.name;
    }
  }
  return fields;
}

}  // namespace

AllPartitions::AllPartitions(const TableMetadata& table) {
  for (auto& [id, field] : PartitionFieldsById(table)) fields_.push_back(std::move(field));
  std::set<std::string> names;
  for (Field& field : fields_ | std::views::reverse) {
    while (!names.insert(field.name).second) field.name += Format("_{}", field.id);
  }
  for (const PartitionSpec& spec : table.specs) {
    std::vector<size_t> positions;
    for (const Field& field : fields_) {
      const auto found = std::ranges::find(spec.fields, field.id, &PartitionField::field_id);
      positions.push_back(found == spec.fields.end() ? kAbsent : static_cast<size_t>(found - spec.fields.begin()));
    }
    positions_.emplace(spec.id, std::move(positions));
  }
}

Partition AllPartitions::Widen(const DataFile& file) const {
  Partition partition;
  for (const size_t at : PositionsIn(file.spec_id))
    partition.push_back(at == kAbsent ? Value() : file.partition.at(at));
  return partition;
}

Cell PartitionCell(const Partition& partition) {
  std::vector<Cell> parts;
  parts.reserve(partition.size());
  for (const Value& value : partition) parts.push_back({value});
  return NestedCell(std::move(parts));
}

}  // namespace calve
