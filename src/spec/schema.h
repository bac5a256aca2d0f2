#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/type.h"

namespace calve {

struct Schema {
  int32_t id = 0;
  std::vector<Field> fields;
  std::vector<FieldId> identifier_field_ids;

  // At any depth; null if absent. Linear in the size of the schema.
  const Field* FindField(FieldId field_id) const;

  // By dotted path, as in "location.lat" or "tags.element". An exact match wins; otherwise case and outer spaces are
  // ignored, unless that is ambiguous.
  const Field* FindField(std::string_view path) const;

  // The fields from the top level down to `field_id`; empty if absent.
  std::vector<const Field*> PathTo(FieldId field_id) const;

  // The dotted path; empty if absent.
  std::string NameOf(FieldId field_id) const;

  // The dotted paths of the identifier fields, in their order.
  std::vector<std::string> IdentifierNames() const;

  FieldId HighestFieldId() const;

  // Equal but for the schema id.
  bool SameColumns(const Schema& other) const;
};

// Visits every field at every depth, parents first.
void ForEachField(const std::vector<Field>& fields, const std::function<void(const Field&)>& visit);

// Only the given fields (each with all that it contains) and the structs that lead to them, in schema order.
Schema SelectFields(const Schema& schema, const std::vector<FieldId>& ids);

// With no top-level column required, and so with no identifier fields.
Schema WithOptionalColumns(Schema schema);

// Numbers the fields from `last_id` + 1, a struct's own fields before their children, and returns the last id given.
FieldId AssignFreshIds(std::vector<Field>& fields, FieldId last_id);

// A name as Avro and Parquet files spell it: "a.b" is "a_x2Eb", "9x" is "_9x".
std::string SanitizeName(std::string_view name);

}  // namespace calve
