#include "spec/name_mapping.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/error.h"
#include "base/limits.h"

namespace calve {
namespace {

void MergeIntoMapping(NameMapping& mapping, const std::vector<Field>& fields) {
  std::unordered_map<std::string_view, FieldId> owners;
  for (const Field& field : fields) owners.emplace(field.name, field.id);

  std::unordered_map<FieldId, size_t> positions;
  for (size_t i = 0; i < mapping.size(); ++i) {
    MappedField& mapped = mapping[i];
    if (mapped.field_id) positions.emplace(*mapped.field_id, i);
    std::erase_if(mapped.names, [&](const std::string& name) {
      const auto owner = owners.find(name);
      return owner != owners.end() && owner->second != mapped.field_id;
    });
  }

  for (const Field& field : fields) {
    const auto [position, is_new] = positions.try_emplace(field.id, mapping.size());
    if (is_new) mapping.push_back({.field_id = field.id});
    MappedField& mapped = mapping[position->second];
    if (!std::ranges::contains(mapped.names, field.name)) mapped.names.push_back(field.name);
    MergeIntoMapping(mapped.fields, field.type.fields);
  }
}

void RequireOfMapping(bool holds, std::string_view problem) {
  if (!holds) Fail(ErrorKind::kInvalid, "the property {} is not a name mapping: {}", kNameMappingProperty, problem);
}

NameMapping DecodeMappedFields(const nlohmann::json& list, int depth) {
  RequireOfMapping(list.is_array(), "its fields must be a JSON array");
  RequireOfMapping(depth <= ProcessLimits().nesting, "it is nested too deeply. Raise --max-nesting to read it");
  NameMapping mapping;
  for (const nlohmann::json& entry : list) {
    RequireOfMapping(entry.is_object(), "each field must be a JSON object");
    MappedField& mapped = mapping.emplace_back();
    if (const auto id = entry.find("field-id"); id != entry.end() && !id->is_null()) {
      RequireOfMapping(id->is_number_unsigned() && id->get<uint64_t>() <= std::numeric_limits<FieldId>::max(),
                       "a field-id must be a 32-bit whole number");
      mapped.field_id = id->get<FieldId>();
    }
    if (const auto names = entry.find("names"); names != entry.end()) {
      RequireOfMapping(names->is_array() && std::ranges::all_of(*names, &nlohmann::json::is_string),
                       "names must be an array of strings");
      for (const nlohmann::json& name : *names) mapped.names.push_back(name.get<std::string>());
    }
    if (const auto fields = entry.find("fields"); fields != entry.end() && !fields->is_null()) {
      mapped.fields = DecodeMappedFields(*fields, depth + 1);
    }
  }
  return mapping;
}

nlohmann::json EncodeMappedFields(const NameMapping& mapping) {
  nlohmann::json list = nlohmann::json::array();
  for (const MappedField& mapped : mapping) {
    nlohmann::json& entry = list.emplace_back();
    entry["names"] = mapped.names;
    if (mapped.field_id) entry["field-id"] = *mapped.field_id;
    if (!mapped.fields.empty()) entry["fields"] = EncodeMappedFields(mapped.fields);
  }
  return list;
}

}  // namespace

const MappedField* FindMapped(const NameMapping& mapping, std::string_view name) {
  const auto found =
      std::ranges::find_if(mapping, [&](const MappedField& field) { return std::ranges::contains(field.names, name); });
  return found == mapping.end() ? nullptr : &*found;
}

NameMapping UpdateNameMapping(NameMapping mapping, const Schema& schema) {
  MergeIntoMapping(mapping, schema.fields);
  return mapping;
}

NameMapping NameMappingFromJson(std::string_view json) {
  const nlohmann::json document = nlohmann::json::parse(json, nullptr, /*allow_exceptions=*/false);
  RequireOfMapping(!document.is_discarded(), "it is not valid JSON");
  return DecodeMappedFields(document, 0);
}

std::string NameMappingToJson(const NameMapping& mapping) {
  return EncodeMappedFields(mapping).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace calve
