#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/schema.h"

namespace calve {

inline constexpr std::string_view kNameMappingProperty = "schema.name-mapping.default";

// Field ids by name, for files that were written without ids.
struct MappedField {
  std::optional<FieldId> field_id;
  std::vector<std::string> names;
  std::vector<MappedField> fields;
};

using NameMapping = std::vector<MappedField>;

const MappedField* FindMapped(const NameMapping& mapping, std::string_view name);

// `mapping` with the schema's new fields and new names added. Old names stay, unless another field has taken them.
NameMapping UpdateNameMapping(NameMapping mapping, const Schema& schema);

NameMapping NameMappingFromJson(std::string_view json);
std::string NameMappingToJson(const NameMapping& mapping);

}  // namespace calve
