#include "spec/codec/json.h"

namespace calve {

Properties ReadPropertiesMember(const JsonView& object, std::string_view key) {
  Properties properties;
  if (const std::optional<JsonView> member = object.Find(key)) {
    for (const auto& [name, value] : member->Members()) properties.emplace_hint(properties.end(), name, value.String());
  }
  return properties;
}

void WritePropertiesMember(JsonWriter& out, std::string_view key, const Properties& properties) {
  out.Key(key).BeginObject();
  for (const auto& [name, value] : properties) out.Member(name, value);
  out.EndObject();
}

std::vector<FieldId> ReadIdsMember(const JsonView& object, std::string_view key) {
  return ReadArrayMember(object, key, [](const JsonView& id) { return id.Int(); });
}

void WriteIdsMember(JsonWriter& out, std::string_view key, const std::vector<FieldId>& ids) {
  out.ArrayMember(key, ids, [](JsonWriter& array, FieldId id) { array.Long(id); });
}

}  // namespace calve
