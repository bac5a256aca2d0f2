// The key and the version among the columns.
#include <algorithm>
#include <array>

#include "base/error.h"
#include "stream/columns/convert.h"
#include "stream/columns/inference.h"

namespace calve {
namespace {

// Through structs. kNone unless the column has had a value.
int32_t FindColumnAt(const std::vector<Column>& columns, int32_t parent, std::string_view path) {
  const Column& owner = columns[parent];
  if (owner.rule.type() != TypeId::kStruct) return Column::kNone;
  if (const int32_t position = owner.FindChild(path); position != Column::kNone) {
    return columns[owner.children[position]].rule.exists() ? owner.children[position] : Column::kNone;
  }
  const size_t dot = path.find('.');
  const int32_t step = dot == std::string_view::npos ? Column::kNone : owner.FindChild(path.substr(0, dot));
  return step == Column::kNone ? step : FindColumnAt(columns, owner.children[step], path.substr(dot + 1));
}

bool HasOrder(const Type& type) {
  constexpr std::array kUnordered = {TypeId::kUnknown, TypeId::kVariant, TypeId::kGeometry, TypeId::kGeography};
  return !type.is_nested() && !std::ranges::contains(kUnordered, type.id);
}

}  // namespace

void Inference::StartKey(const InferenceBasis& basis) {
  // A stream that was idle may have made the table from --schema alone, before it knew the key.
  const auto is_missing = [&](const std::string& name) { return basis.schema.FindField(name) == nullptr; };
  const bool awaits_key = !basis.has_had_rows && basis.schema.identifier_field_ids.empty() &&
                          (basis.key.empty() || std::ranges::any_of(basis.key, is_missing));
  keying_ = {.names = basis.key,
             .order_by = basis.order_by,
             .enveloped = GetString(basis.properties, kEnvelopesProperty) == "true",
             .is_fresh = basis.schema.fields.empty() || awaits_key,
             .source_table = std::string(GetString(basis.properties, kSourceTableProperty))};
  std::vector<FieldId> identifiers = basis.schema.identifier_field_ids;
  const std::vector<std::string> identifier_names = basis.schema.IdentifierNames();
  if (keying_.names.empty()) keying_.names = identifier_names;
  if (const Verdict refusal = BindKey()) throw Error(ErrorKind::kUsage, refusal->reason);
  if (const Verdict refusal = CheckKeyIsInTable()) throw Error(ErrorKind::kUsage, "--key: " + refusal->reason);
  if (!identifiers.empty() && !std::ranges::is_permutation(identifiers, KeyIds())) {
    Fail(ErrorKind::kUsage, "--key contradicts the table, whose key is {}", Quote(Join(identifier_names, ",")));
  }
}

// The rows that a table has would have nothing in a new column.
Verdict Inference::CheckKeyIsInTable() const {
  for (const std::string& name : keying_.names) {
    const int32_t index = FindColumnAt(columns_, 0, name);
    if (keying_.is_fresh || (index != Column::kNone && schema_->FindField(columns_[index].rule.field.id) != nullptr)) {
      continue;
    }
    return Refuse("the table has no column {} for its key", Quote(name));
  }
  return std::nullopt;
}

std::vector<FieldId> Inference::KeyIds() const {
  std::vector<FieldId> ids;
  ids.reserve(keying_.key_columns.size());
  for (const int32_t index : keying_.key_columns) ids.push_back(columns_[index].rule.field.id);
  return ids;
}

Verdict Inference::UseEnvelopes(const std::vector<std::string>& key) {
  return AllOrNothing([&]() -> Verdict {
    if (keying_.enveloped && !keying_.names.empty()) return std::nullopt;
    layout_.reset();
    keying_.enveloped = true;
    if (!keying_.names.empty()) return std::nullopt;
    keying_.names = key;
    rows_are_stale_ |= columns_[0].rule.rows_written;
    return CheckKeyIsInTable();
  });
}

void Inference::NoteSourceTable(const std::string& name) {
  if (keying_.source_table == name || keying_.source_table == Keying::kSeveralTables) return;
  keying_.source_table = keying_.source_table.empty() ? std::string_view(name) : Keying::kSeveralTables;
  layout_.reset();
}

Verdict Inference::BindKey() {
  if (keying_.names.empty()) return std::nullopt;
  std::vector<int32_t> key;
  bool has_all = true;
  for (const std::string& name : keying_.names) {
    const int32_t index = FindColumnAt(columns_, 0, name);
    has_all &= index != Column::kNone;
    if (index == Column::kNone || std::ranges::contains(key, index)) continue;
    const Type& type = columns_[index].rule.field.type;
    if (!HasOrder(type) || type.id == TypeId::kFloat || type.id == TypeId::kDouble) {
      return Refuse("column {} cannot be part of the key: it is a {}. --schema gives a new column another type",
                    Quote(name), ToString(type.id));
    }
    key.push_back(index);
  }
  if (!has_all) key.clear();
  const int32_t version = keying_.order_by.empty() ? Column::kNone : FindColumnAt(columns_, 0, keying_.order_by);
  if (version != Column::kNone && (!HasOrder(columns_[version].rule.field.type) || columns_[version].parent != 0)) {
    return Refuse("--order-by cannot use column {}: it is a {}", Quote(keying_.order_by),
                  ToString(columns_[version].rule.type()));
  }
  if (key == keying_.key_columns && version == keying_.order_column) return std::nullopt;
  layout_.reset();
  keying_.key_columns = key;
  keying_.order_column = version;
  for (int32_t index : key) {
    for (; index != 0 && keying_.is_fresh; index = columns_[index].parent) Edit(index).field.required = true;
  }
  return std::nullopt;
}

Verdict Inference::CheckKey(const Datum& record) const {
  if (keying_.names.empty() && !keying_.order_by.empty()) {
    Fail(ErrorKind::kUsage, "--order-by needs a key, and the table has none. Give --key COLUMN,...");
  }
  const auto check = [&](std::string_view role, const std::string& name) -> Verdict {
    const Datum* value = FindByPath(record, name);
    if (value == nullptr) return Refuse("the record lacks the {} column {}", role, Quote(name));
    const int32_t index = FindColumnAt(columns_, 0, name);
    if (value->HasValue() && (index == Column::kNone || !IsNullFor(columns_[index].rule, value->value))) {
      return std::nullopt;
    }
    return Refuse("the {} column {} is null", role, Quote(name));
  };
  for (const std::string& name : keying_.names) {
    if (Verdict refusal = check("key", name)) return refusal;
  }
  return keying_.order_by.empty() ? std::nullopt : check("--order-by", keying_.order_by);
}

// What `calve retry` and later runs must know of this one.
void Inference::NoteKeying() {
  const auto note = [&](std::string_view property, std::string value) {
    if (!value.empty()) properties_[std::string(property)] = std::move(value);
  };
  note(kEnvelopesProperty, keying_.enveloped ? "true" : "");
  note(kSourceTableProperty, keying_.source_table);
  note(kKeyProperty, schema_->identifier_field_ids.empty() ? Join(keying_.names, ",") : "");
  note(kOrderByProperty, keying_.order_by);
  note(kMetadataProperty, Join(format_->metadata, ","));
  note(kUnavailableValueProperty, format_->unavailable_value);
}

}  // namespace calve
