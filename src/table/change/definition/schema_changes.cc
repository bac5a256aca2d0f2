#include "table/change/schema_changes.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "table/change/definition/column_properties.h"
#include "table/change/definition/schema_rules.h"

namespace calve {
namespace {

class SchemaEditor {
 public:
  explicit SchemaEditor(const TableMetadata& table) : schema_(table.schema()), last_id_(table.last_column_id) {}

  const Schema& schema() const { return schema_; }

  void operator()(const column::Add& edit) {
    std::vector<Field>* siblings = &schema_.fields;
    if (!edit.parent.empty()) {
      Type& parent = Locate(edit.parent).field->type;
      if (parent.id != TypeId::kStruct) Refuse("add a column to", edit.parent, "it is not a struct");
      siblings = &parent.fields;
    }
    if (edit.field.required && IsNull(edit.field.initial_default)) {
      Refuse("add", edit.field.name, "a required column needs a default for the rows that exist");
    }
    std::vector<Field> added = {edit.field};
    last_id_ = AssignFreshIds(added, last_id_);
    siblings->push_back(std::move(added.front()));
  }

  void operator()(const column::Drop& edit) {
    const Place place = LocateInStruct(edit.path, "drop");
    if (place.siblings->size() == 1) Refuse("drop", edit.path, "no column would be left beside it");
    place.siblings->erase(place.field);
  }

  void operator()(const column::Rename& edit) { LocateInStruct(edit.path, "rename").field->name = edit.name; }

  void operator()(const column::Move& edit) {
    const Place place = LocateInStruct(edit.path, "move");
    auto before = place.siblings->begin();
    if (!edit.after.empty()) {
      const Place other = Locate(edit.after);
      if (other.siblings != place.siblings || other.field == place.field) {
        Refuse("move", edit.path, Format("{} is not another column of the same struct", Quote(edit.after)));
      }
      before = other.field + 1;
    }
    if (before <= place.field) {
      std::rotate(before, place.field, place.field + 1);
    } else {
      std::rotate(place.field, place.field + 1, before);
    }
  }

  void operator()(const column::Widen& edit) {
    Type& type = Locate(edit.path).field->type;
    if (type != edit.type && !CanPromote(type, edit.type)) {
      Refuse("widen", edit.path, Format("files of type {} cannot be read as {}", ToString(type), ToString(edit.type)));
    }
    type = edit.type;
  }

  void operator()(const column::MakeOptional& edit) { Locate(edit.path).field->required = false; }

  void operator()(const column::SetDoc& edit) { LocateInStruct(edit.path, "comment on").field->doc = edit.doc; }

  void operator()(const column::SetWriteDefault& edit) {
    LocateInStruct(edit.path, "give a default to").field->write_default = edit.value;
  }

  void operator()(const column::SetIdentifiers& edit) {
    std::vector<FieldId> ids;
    for (const std::string& path : edit.paths) {
      const FieldId id = RequireColumn(schema_, path).id;
      if (!std::ranges::contains(ids, id)) ids.push_back(id);
    }
    schema_.identifier_field_ids = std::move(ids);
  }

 private:
  struct Place {
    std::vector<Field>* siblings = nullptr;
    std::vector<Field>::iterator field;
    TypeId parent = TypeId::kStruct;
  };

  [[noreturn]] static void Refuse(std::string_view verb, std::string_view path, std::string_view reason) {
    Fail(ErrorKind::kUsage, "cannot {} {}: {}", verb, Quote(path), reason);
  }

  Place Locate(const std::string& path) {
    Place place;
    for (const Field* step : schema_.PathTo(RequireColumn(schema_, path).id)) {
      if (place.siblings != nullptr) place.parent = place.field->type.id;
      place.siblings = place.siblings != nullptr ? &place.field->type.fields : &schema_.fields;
      place.field = std::ranges::find(*place.siblings, step->id, &Field::id);
      if (place.parent == TypeId::kMap && place.field == place.siblings->begin()) {
        Refuse("change", path, "the keys of a map are fixed");
      }
    }
    return place;
  }

  Place LocateInStruct(const std::string& path, std::string_view verb) {
    const Place place = Locate(path);
    if (place.parent != TypeId::kStruct) Refuse(verb, path, "it is part of a list or map");
    return place;
  }

  Schema schema_;
  FieldId last_id_;
};

}  // namespace

Change AlterColumns(std::vector<ColumnEdit> edits) {
  return [edits = std::move(edits)](Attempt& attempt) {
    const TableMetadata& table = attempt.metadata();
    SchemaEditor editor(table);
    for (const ColumnEdit& edit : edits) std::visit(editor, edit);
    const Schema& schema = editor.schema();
    if (schema.SameColumns(table.schema())) return;
    CheckNewColumns(table.schema(), schema, table.specs);
    CheckDroppedColumns(attempt, schema);
    std::vector<Update> updates = {update::AddSchema{schema}, update::SetCurrentSchema{}};
    updates.append_range(PropertiesAfterSchemaChange(table, schema));
    attempt.Stage(std::move(updates));
  };
}

}  // namespace calve
