// How inference starts: from the table's columns, with those of --schema laid over them.
#include <algorithm>

#include "base/error.h"
#include "stream/decode/inference.h"

namespace calve {
namespace {

constexpr std::string_view kJsonNote = "json";

ColumnRule RuleFor(Field field) {
  field.type.fields.clear();
  return {.field = std::move(field)};
}

}  // namespace

Inference::Inference(const InferenceBasis& basis)
    : columns_(1), last_id_(basis.last_column_id), schema_(std::make_shared<Schema>(basis.schema)) {
  columns_[0].rule.field = {.id = -1, .type = Primitive(TypeId::kStruct), .required = true};
  for (const Field& field : basis.schema.fields) AddTree(0, field);
  for (int32_t index = 1; index < std::ssize(columns_); ++index) {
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
}

// The property holds "json", or the type as first declared, so that the same --schema still fits once it is widened.
std::string Inference::NoteKey(int32_t index) const { return Format("calve.column.{}", columns_[index].rule.field.id); }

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
  if (std::ranges::contains(declared.json_fields, field.id)) {
    rule.json_text = true;
    properties_[NoteKey(index)] = kJsonNote;
  } else if (wanted.id == TypeId::kInt || wanted.id == TypeId::kFloat || wanted.id == TypeId::kDecimal) {
    properties_.try_emplace(NoteKey(index), ToString(wanted));
  }
}

}  // namespace calve
