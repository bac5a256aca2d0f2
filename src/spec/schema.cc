#include "spec/schema.h"

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace calve {
namespace {

const Field* FindFieldById(const std::vector<Field>& fields, FieldId id) {
  for (const Field& field : fields) {
    if (field.id == id) return &field;
    if (const Field* inner = FindFieldById(field.type.fields, id)) return inner;
  }
  return nullptr;
}

bool ExtendPathTo(const std::vector<Field>& fields, FieldId id, std::vector<const Field*>& path) {
  for (const Field& field : fields) {
    path.push_back(&field);
    if (field.id == id || ExtendPathTo(field.type.fields, id, path)) return true;
    path.pop_back();
  }
  return false;
}

// A name may itself hold dots, so each dot is tried as the separator. A whole name comes before a nested path.
void CollectPathMatches(const std::vector<Field>& fields, std::string_view path, bool fold,
                        std::vector<const Field*>& matches) {
  for (size_t end = path.size(); end != std::string_view::npos; end = end == 0 ? end - 1 : path.rfind('.', end - 1)) {
    const std::string head = fold ? FoldName(path.substr(0, end)) : std::string(path.substr(0, end));
    for (const Field& field : fields) {
      if (fold ? FoldName(field.name) != head : field.name != head) continue;
      if (end == path.size()) {
        matches.push_back(&field);
      } else {
        CollectPathMatches(field.type.fields, path.substr(end + 1), fold, matches);
      }
    }
  }
}

std::vector<Field> SelectFrom(const std::vector<Field>& fields, const std::vector<FieldId>& sorted_ids) {
  std::vector<Field> selected;
  for (const Field& field : fields) {
    if (std::ranges::binary_search(sorted_ids, field.id)) {
      selected.push_back(field);
      continue;
    }
    std::vector<Field> inner = SelectFrom(field.type.fields, sorted_ids);
    if (inner.empty()) continue;
    selected.push_back(field);
    // A list or map stays whole: it has no meaning without its element, or its key and value.
    if (field.type.id == TypeId::kStruct) selected.back().type.fields = std::move(inner);
  }
  return selected;
}

// Removes the first code point. A byte that starts no whole sequence counts as one.
uint32_t TakeCodePoint(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) length = 1;
  uint32_t point = length == 1 ? lead : lead & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) point = (point << 6) | (static_cast<uint8_t>(text[i]) & 0x3FU);
  text.remove_prefix(length);
  return point;
}

}  // namespace

const Field* Schema::FindField(FieldId field_id) const { return FindFieldById(fields, field_id); }

const Field* Schema::FindField(std::string_view path) const {
  std::vector<const Field*> matches;
  CollectPathMatches(fields, path, false, matches);
  if (!matches.empty()) return matches.front();
  CollectPathMatches(fields, path, true, matches);
  return matches.size() == 1 ? matches.front() : nullptr;
}

std::vector<const Field*> Schema::PathTo(FieldId field_id) const {
  std::vector<const Field*> path;
  ExtendPathTo(fields, field_id, path);
  return path;
}

std::string Schema::NameOf(FieldId field_id) const {
  std::vector<std::string> names;
  for (const Field* field : PathTo(field_id)) names.push_back(field->name);
  return Join(names, ".");
}

std::vector<std::string> Schema::IdentifierNames() const {
  std::vector<std::string> names;
  names.reserve(identifier_field_ids.size());
  for (const FieldId field_id : identifier_field_ids) names.push_back(NameOf(field_id));
  return names;
}

FieldId Schema::HighestFieldId() const {
  FieldId highest = 0;
  ForEachField(fields, [&highest](const Field& field) { highest = std::max(highest, field.id); });
  return highest;
}

bool Schema::SameColumns(const Schema& other) const {
  return fields == other.fields && std::ranges::is_permutation(identifier_field_ids, other.identifier_field_ids);
}

void ForEachField(const std::vector<Field>& fields, const std::function<void(const Field&)>& visit) {
  for (const Field& field : fields) {
    visit(field);
    ForEachField(field.type.fields, visit);
  }
}

Schema SelectFields(const Schema& schema, const std::vector<FieldId>& ids) {
  std::vector<FieldId> sorted_ids = ids;
  std::ranges::sort(sorted_ids);
  Schema selected{.id = schema.id, .fields = SelectFrom(schema.fields, sorted_ids)};
  const auto is_selected = [&selected](FieldId id) { return selected.FindField(id) != nullptr; };
  if (std::ranges::all_of(schema.identifier_field_ids, is_selected)) {
    selected.identifier_field_ids = schema.identifier_field_ids;
  }
  return selected;
}

Schema WithOptionalColumns(Schema schema) {
  for (Field& field : schema.fields) field.required = false;
  schema.identifier_field_ids.clear();
  return schema;
}

FieldId AssignFreshIds(std::vector<Field>& fields, FieldId last_id) {
  for (Field& field : fields) field.id = ++last_id;
  for (Field& field : fields) last_id = AssignFreshIds(field.type.fields, last_id);
  return last_id;
}

// Letters outside ASCII are escaped too: Avro's specification does not allow them, and readers go by field id.
std::string SanitizeName(std::string_view name) {
  std::string safe;
  while (!name.empty()) {
    const uint32_t point = TakeCodePoint(name);
    const bool digit = point >= '0' && point <= '9';
    if (digit || point == '_' || (point >= 'a' && point <= 'z') || (point >= 'A' && point <= 'Z')) {
      if (digit && safe.empty()) safe += '_';
      safe += static_cast<char>(point);
    } else if (point < 0x10000) {
      safe += Format("_x{:X}", point);
    } else {
      safe += Format("_x{:X}_x{:X}", 0xD800 + ((point - 0x10000) >> 10), 0xDC00 + (point & 0x3FF));
    }
  }
  return safe;
}

}  // namespace calve
