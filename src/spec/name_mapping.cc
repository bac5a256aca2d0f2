#include "spec/name_mapping.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/json_reader.h"
#include "base/json_writer.h"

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

NameMapping DecodeMappedFields(const std::vector<JsonView>& entries) {
  NameMapping mapping;
  for (const JsonView& entry : entries) {
    MappedField& mapped = mapping.emplace_back();
    mapped.field_id = entry.FindInt("field-id");
    for (const JsonView& name : entry.ItemsOrEmpty("names")) mapped.names.emplace_back(name.String());
    mapped.fields = DecodeMappedFields(entry.ItemsOrEmpty("fields"));
  }
  return mapping;
}

void EncodeMappedField(JsonWriter& json, const MappedField& mapped) {
  json.BeginObject().MemberIfAny("field-id", std::optional<int64_t>(mapped.field_id));
  json.ArrayMember("names", mapped.names, [](JsonWriter& names, const std::string& name) { names.String(name); });
  if (!mapped.fields.empty()) json.ArrayMember("fields", mapped.fields, EncodeMappedField);
  json.EndObject();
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
  try {
    return DecodeMappedFields(JsonDocument(json).root().Items());
  } catch (const Error& error) {
    throw error.At(Format("the property {}", kNameMappingProperty));
  }
}

std::string NameMappingToJson(const NameMapping& mapping) {
  JsonWriter json;
  json.BeginArray();
  for (const MappedField& mapped : mapping) EncodeMappedField(json, mapped);
  return json.EndArray().Finish();
}

}  // namespace calve
