#include "table/change/definition/column_properties.h"

#include <utility>

#include "base/error.h"
#include "spec/name_mapping.h"

namespace calve {
namespace {

constexpr std::string_view kOrcBloomColumns = "write.orc.bloom.filter.columns";

void CheckNoMappedNameIsTaken(const NameMapping& mapping, const std::vector<Field>& fields, const Schema& before) {
  for (const Field& field : fields) {
    const MappedField* owner = FindMapped(mapping, field.name);
    const Field* old = before.FindField(field.id);
    if (owner != nullptr && owner->field_id != field.id && (old == nullptr || old->name != field.name)) {
      Fail(ErrorKind::kUsage,
           "files without field ids may hold another column under the name {}, and its values would appear in this "
           "one. Choose another name, or take that one out of the property {}",
           Quote(field.name), kNameMappingProperty);
    }
    for (const MappedField& mapped : mapping) {
      if (mapped.field_id == field.id) CheckNoMappedNameIsTaken(mapped.fields, field.type.fields, before);
    }
  }
}

// Empty if the column has been dropped.
std::string PathAfter(const std::string& path, const Schema& before, const Schema& after) {
  const Field* field = before.FindField(std::string_view(path));
  return field == nullptr || before.NameOf(field->id) != path ? path : after.NameOf(field->id);
}

// The keys in question end in a column's path, as write.metadata.metrics.column.PATH does. Empty if the key goes.
std::string KeyAfter(const std::string& key, const Schema& before, const Schema& after) {
  constexpr std::string_view kMark = ".column.";
  const size_t mark = key.find(kMark);
  if (!key.starts_with("write.") || mark == std::string::npos) return key;
  const std::string path = PathAfter(key.substr(mark + kMark.size()), before, after);
  return path.empty() ? path : key.substr(0, mark + kMark.size()) + path;
}

std::string ListAfter(const std::string& list, const Schema& before, const Schema& after) {
  std::vector<std::string> paths;
  for (const std::string& item : Split(list, ',')) paths.push_back(PathAfter(std::string(Trim(item)), before, after));
  std::erase(paths, "");
  return Join(paths, ",");
}

}  // namespace

std::vector<Update> PropertiesAfterSchemaChange(const TableMetadata& table, const Schema& after) {
  const Schema& before = table.schema();
  update::RemoveProperties removed;
  update::SetProperties set;
  for (const auto& [key, value] : table.properties) {
    const std::string new_key = KeyAfter(key, before, after);
    std::string new_value = key == kOrcBloomColumns ? ListAfter(value, before, after) : value;
    if (key == kNameMappingProperty) {
      NameMapping mapping = NameMappingFromJson(value);
      if (!table.snapshots.empty()) CheckNoMappedNameIsTaken(mapping, after.fields, before);
      new_value = NameMappingToJson(UpdateNameMapping(std::move(mapping), after));
    }
    if (new_key != key) removed.keys.push_back(key);
    if (!new_key.empty() && (new_key != key || new_value != value)) set.properties[new_key] = std::move(new_value);
  }
  std::vector<Update> updates;
  if (!removed.keys.empty()) updates.emplace_back(std::move(removed));
  if (!set.properties.empty()) updates.emplace_back(std::move(set));
  return updates;
}

}  // namespace calve
