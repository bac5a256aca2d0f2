// The columns that are given and not inferred: the table's, those of --schema, and those of sources that have types.
#include <algorithm>

#include "base/error.h"
#include "stream/columns/inference.h"

namespace calve {
namespace {

constexpr std::string_view kJsonNote = "json";

ColumnRule RuleFor(Field field) {
  field.type.fields.clear();
  return {.field = std::move(field)};
}

bool HasTypedLeaf(const Type& type) {
  if (!type.is_nested()) return type.id != TypeId::kUnknown;
  const auto typed = [](const Field& field) { return HasTypedLeaf(field.type); };
  return type.id == TypeId::kStruct ? std::ranges::any_of(type.fields, typed) : std::ranges::all_of(type.fields, typed);
}

bool NeedsWidening(const ColumnRule& rule, const Type& type) {
  return !rule.declared && !type.is_nested() && rule.field.type != type && CanPromote(rule.field.type, type);
}

}  // namespace

bool HasColumnsFor(const std::vector<Column>& columns, const std::vector<Field>& fields, int32_t parent) {
  const Column& owner = columns[parent];
  for (int32_t part = 0; part < std::ssize(fields); ++part) {
    const Type& type = fields[part].type;
    const int32_t position = owner.rule.type() == TypeId::kStruct ? owner.FindChild(fields[part].name) : part;
    if (position == Column::kNone) return false;
    const ColumnRule& rule = columns[owner.children[position]].rule;
    if (rule.ignored) continue;
    if (rule.exists() ? NeedsWidening(rule, type) : HasTypedLeaf(type)) return false;
    if (rule.type() == type.id && !HasColumnsFor(columns, type.fields, owner.children[position])) return false;
  }
  return true;
}

Inference::Inference(const InferenceBasis& basis)
    : columns_(1),
      format_version_(basis.format_version),
      is_closed_(basis.is_closed),
      last_id_(basis.last_column_id),
      format_(std::make_shared<FormatOptions>(basis.format)),
      schema_(std::make_shared<Schema>(basis.schema)) {
  columns_[0].rule.field = {.id = -1, .type = Primitive(TypeId::kStruct), .required = true};
  for (const Field& field : basis.schema.fields) AddTree(0, field);
  const std::vector<std::string> listed = Split(GetString(basis.properties, kInferredLongsProperty), ',');
  const std::set<std::string> inferred(listed.begin(), listed.end());
  for (int32_t index = 1; index < std::ssize(columns_); ++index) {
    columns_[index].rule.retypable = inferred.contains(std::to_string(columns_[index].rule.field.id));
    const auto note = basis.properties.find(NoteKey(index));
    if (note == basis.properties.end()) continue;
    properties_.insert(*note);
    columns_[index].rule.json_text = note->second == kJsonNote;
  }
  for (const Field& field : basis.declared.fields) Declare(0, field, basis.declared);
  for (const std::string& path : basis.time_columns) time_columns_.insert(MatchName(path));

  paths_.insert_range(basis.reserved_names);
  const bool has_table = !basis.schema.fields.empty();
  for (int32_t index = 1; index < std::ssize(columns_); ++index) {
    Column& column = columns_[index];
    const Column& parent = columns_[column.parent];
    const bool is_new = column.rule.field.id > basis.last_column_id;
    if (!paths_.insert(PathOf(index)).second && is_new) {
      Fail(ErrorKind::kUsage, "--schema names {}, which is the path of another column or a partition field",
           Quote(PathOf(index)));
    }
    if (has_table && is_new && column.rule.field.required && parent.rule.field.id <= basis.last_column_id) {
      Fail(ErrorKind::kUsage, "--schema cannot add {} as NOT NULL: the table's rows have no value for it",
           Quote(PathOf(index)));
    }
    // An object's keys are strings whatever they stand for.
    if (parent.rule.type() == TypeId::kMap && parent.children[0] == index) column.rule.declared = true;
  }
  StartKey(basis);
}

// The property holds "json", or the type as first declared, so that the same --schema still fits once it is widened.
std::string Inference::NoteKey(int32_t index) const { return Format("calve.column.{}", columns_[index].rule.field.id); }

void Inference::NoteInferredLongs() {
  std::vector<std::string> ids;
  for (const Column& column : columns_) {
    if (column.rule.retypable) ids.push_back(std::to_string(column.rule.field.id));
  }
  if (!ids.empty()) properties_[std::string(kInferredLongsProperty)] = Join(ids, ",");
}

Verdict Inference::Adopt(const std::vector<Field>& fields) {
  return AllOrNothing([&] { return AdoptFields(0, fields); });
}

Verdict Inference::Follow(const std::vector<Field>& fields) {
  is_following_ = true;
  Verdict refusal = Adopt(fields);
  is_following_ = false;
  return refusal;
}

Verdict Inference::AdoptFields(int32_t parent, const std::vector<Field>& fields) {
  const auto is_other_key = [&](std::string_view name) { return std::ranges::contains(fields, name, &Field::name); };
  for (const Field& field : fields) {
    int32_t position = columns_[parent].FindChild(field.name);
    const std::string* near =
        position == Column::kNone ? nullptr : &columns_[columns_[parent].children[position]].rule.field.name;
    if (near == nullptr || (*near != field.name && is_other_key(*near))) {
      if (Verdict refusal = AddKey(parent, field.name, is_other_key)) return refusal;
      position = static_cast<int32_t>(columns_[parent].children.size()) - 1;
    }
    if (Verdict refusal = AdoptField(columns_[parent].children[position], field)) return refusal;
  }
  return std::nullopt;
}

Verdict Inference::AdoptField(int32_t index, const Field& field) {
  if (field.type.id == TypeId::kUnknown || columns_[index].rule.ignored) return std::nullopt;
  if (!columns_[index].rule.exists()) {
    if (!HasTypedLeaf(field.type)) return std::nullopt;
    if (Verdict refusal = GiveId(index)) return refusal;
    ColumnRule& rule = Edit(index);
    rule.field.type = RuleFor(field).field.type;
    rule.retypable = rule.type() == TypeId::kLong;
    // Format version 2 has no nanoseconds. A value that needs them is then a bad record.
    if (format_version_ < 3 && rule.type() == TypeId::kTimestampNs) rule.field.type.id = TypeId::kTimestamp;
    if (format_version_ < 3 && rule.type() == TypeId::kTimestampTzNs) rule.field.type.id = TypeId::kTimestampTz;
    if (MinFormatVersion(rule.field.type) > format_version_) {
      return Refuse("column {} has the type {}, which needs --property format-version=3", Quote(PathOf(index)),
                    ToString(field.type));
    }
    if (field.type.id == TypeId::kList) AddColumn(index, {.field = {.name = "element"}});
    if (field.type.id == TypeId::kMap) {
      AddColumn(index, {.field = {.name = "key", .required = true}, .declared = true});
      AddColumn(index, {.field = {.name = "value"}});
    }
  }
  const ColumnRule& rule = columns_[index].rule;
  if (is_following_ && !is_closed_ && NeedsWidening(rule, field.type)) {
    notices_.push_back(Format("column {} is widened from {} to {}, as in the source", Quote(PathOf(index)),
                              ToString(rule.field.type), ToString(field.type)));
    Retype(index, field.type);
  }
  // Between other types each value is judged by itself. Bytes would pass as their hex, and text as bytes.
  const auto is_bytes = [](TypeId id) { return id == TypeId::kBinary || id == TypeId::kFixed; };
  if (!is_following_ && is_bytes(rule.type()) != is_bytes(field.type.id)) {
    return Refuse("column {} has the type {}, but the file's is {}", Quote(PathOf(index)),
                  ToString(ToField(columns_, index).type), ToString(field.type));
  }
  if (rule.type() != field.type.id) return std::nullopt;
  if (field.type.id == TypeId::kStruct) return AdoptFields(index, field.type.fields);
  for (size_t part = 0; part < field.type.fields.size(); ++part) {
    if (Verdict refusal = AdoptField(columns_[index].children[part], field.type.fields[part])) return refusal;
  }
  return std::nullopt;
}

void Inference::AddTree(int32_t parent, const Field& field) {
  const int32_t index = AddColumn(parent, RuleFor(field));
  for (const Field& child : field.type.fields) AddTree(index, child);
}

void Inference::Declare(int32_t parent, const Field& field, const ColumnList& declared) {
  const int32_t position = columns_[parent].FindChild(field.name);
  const bool is_new = position == Column::kNone || columns_[columns_[parent].children[position]].rule.declared;
  const int32_t index = is_new ? AddColumn(parent, RuleFor(field)) : columns_[parent].children[position];
  if (is_new) columns_[index].rule.field.id = ++last_id_;
  Reconcile(index, field, declared);
  for (const Field& child : field.type.fields) Declare(index, child, declared);
}

void Inference::Reconcile(int32_t index, const Field& field, const ColumnList& declared) {
  ColumnRule& rule = columns_[index].rule;
  const Type wanted = RuleFor(field).field.type;
  const bool was_widened =
      CanPromote(wanted, rule.field.type) && GetString(properties_, NoteKey(index)) == ToString(wanted);
  if ((wanted != rule.field.type && !was_widened) || (field.required && !rule.field.required)) {
    Fail(ErrorKind::kUsage, "--schema contradicts the table: column {} is {}{} there, not {}{}", Quote(PathOf(index)),
         ToString(ToField(columns_, index).type), rule.field.required ? " NOT NULL" : "", ToString(field.type),
         field.required ? " NOT NULL" : "");
  }
  rule.declared = rule.takes_any = true;
  rule.retypable = false;
  if (std::ranges::contains(declared.json_fields, field.id)) {
    rule.json_text = true;
    properties_[NoteKey(index)] = kJsonNote;
  } else if (wanted.id == TypeId::kInt || wanted.id == TypeId::kFloat || wanted.id == TypeId::kDecimal) {
    properties_.try_emplace(NoteKey(index), ToString(wanted));
  }
}

}  // namespace calve
