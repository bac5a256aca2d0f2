// The changes to columns and to the key, in Flink's and Spark's forms.
#include <algorithm>
#include <utility>

#include "base/error.h"
#include "spec/ddl_tokens.h"
#include "sql/statements/alter/actions.h"
#include "sql/text/create_table.h"
#include "table/change/schema_changes.h"

namespace calve {
namespace {

std::string ParentPath(std::vector<std::string> parts) {
  parts.pop_back();
  return Join(parts, ".");
}

class ColumnActionParser {
 public:
  ColumnActionParser(SqlTokens& tokens, const Schema& schema) : tokens_(tokens), schema_(schema) {}

  Change Parse() {
    if (tokens_.TakeWords({"SET", "IDENTIFIER", "FIELDS"})) {
      edits_.emplace_back(column::SetIdentifiers{Paths()});
    } else if (tokens_.TakeWords({"DROP", "IDENTIFIER", "FIELDS"})) {
      DropIdentifiers();
    } else if (tokens_.TakeIf("ADD")) {
      List(&ColumnActionParser::Add);
    } else if (tokens_.TakeIf("MODIFY")) {
      List(&ColumnActionParser::Modify);
    } else if (tokens_.TakeIf("DROP")) {
      List(&ColumnActionParser::Drop);
    } else if (tokens_.TakeIf("ALTER") || tokens_.TakeIf("CHANGE")) {
      List(&ColumnActionParser::Alter);
    } else if (tokens_.TakeIf("RENAME")) {
      tokens_.TakeIf("COLUMN");
      std::string path = Existing().path;
      tokens_.Expect("TO");
      edits_.emplace_back(column::Rename{std::move(path), tokens_.TakeName("the new name")});
    } else {
      return {};
    }
    return AlterColumns(std::move(edits_));
  }

 private:
  struct Named {
    std::string path;
    std::string parent;
    const Field* field = nullptr;
    const SqlToken* start = nullptr;
  };

  void List(void (ColumnActionParser::*item)()) {
    if (!tokens_.TakeIf("COLUMNS")) tokens_.TakeIf("COLUMN");
    is_conditional_ = tokens_.TakeWords({"IF", "EXISTS"}) || tokens_.TakeWords({"IF", "NOT", "EXISTS"});
    const bool bracketed = tokens_.TakeIf("(");
    do {
      if (tokens_.Peek().Is("WATERMARK") && tokens_.Peek(1).Is("FOR")) {
        tokens_.FailAt(tokens_.Peek(), "an Iceberg table has no WATERMARK: that is for connectors");
      }
      (this->*item)();
    } while (tokens_.TakeIf(","));
    if (bracketed) tokens_.Expect(")");
  }

  Named Column() {
    const SqlToken& start = tokens_.Peek();
    const std::vector<std::string> parts = TakeDottedName(tokens_, "a column name");
    const std::string path = Join(parts, ".");
    const Field* field = schema_.FindField(std::string_view(path));
    if (field != nullptr && schema_.PathTo(field->id).size() != parts.size()) {
      tokens_.FailAt(
          start, Format("the table has {}, but with other parts. Put each part in backticks of its own", Quote(path)));
    }
    return {.path = path, .parent = ParentPath(parts), .field = field, .start = &start};
  }

  Named Existing() {
    Named column = Column();
    if (column.field == nullptr) tokens_.FailAt(*column.start, Format("there is no column {}", Quote(column.path)));
    return column;
  }

  std::vector<std::string> Paths() {
    const bool bracketed = tokens_.TakeIf("(");
    std::vector<std::string> paths;
    do {
      paths.push_back(Existing().path);
    } while (tokens_.TakeIf(","));
    if (bracketed) tokens_.Expect(")");
    return paths;
  }

  void DropIdentifiers() {
    std::vector<FieldId> ids = schema_.identifier_field_ids;
    const SqlToken& start = tokens_.Peek();
    for (const std::string& path : Paths()) {
      if (std::erase(ids, schema_.FindField(std::string_view(path))->id) == 0) {
        tokens_.FailAt(start, Format("{} is not an identifier field", Quote(path)));
      }
    }
    column::SetIdentifiers kept;
    for (const FieldId id : ids) kept.paths.push_back(schema_.NameOf(id));
    edits_.emplace_back(std::move(kept));
  }

  bool PrimaryKey(bool replaces) {
    const SqlToken& start = tokens_.Peek();
    if (tokens_.Peek(2).Is("PRIMARY") && tokens_.TakeIf("CONSTRAINT")) tokens_.Take();
    if (!tokens_.TakeWords({"PRIMARY", "KEY"})) return false;
    if (!replaces && !schema_.identifier_field_ids.empty())
      tokens_.FailAt(start, "the table has a primary key. Use MODIFY");
    edits_.emplace_back(column::SetIdentifiers{TakeNameList(tokens_)});
    tokens_.Expect("NOT");
    tokens_.Expect("ENFORCED");
    return true;
  }

  bool Position(const Named& column) {
    if (tokens_.TakeIf("FIRST")) {
      edits_.emplace_back(column::Move{.path = column.path});
    } else if (tokens_.TakeIf("AFTER")) {
      const Named other = Column();
      const bool is_sibling = other.parent.empty() && !column.parent.empty();
      edits_.emplace_back(column::Move{column.path, is_sibling ? column.parent + '.' + other.path : other.path});
    } else {
      return false;
    }
    return true;
  }

  void Add() {
    if (PrimaryKey(/*replaces=*/false)) return;
    const size_t edits_before = edits_.size();
    const Named column = Column();
    if (tokens_.Peek().Is("AS")) tokens_.FailAt(tokens_.Peek(), "an Iceberg table has no computed columns: use a view");
    Field field = TakeColumnBody(tokens_);
    field.name = column.path.substr(column.parent.empty() ? 0 : column.parent.size() + 1);
    field.initial_default = field.write_default;
    edits_.emplace_back(column::Add{column.parent, std::move(field)});
    Position(column);
    if (column.field == nullptr) return;
    if (!is_conditional_) tokens_.FailAt(*column.start, Format("there is a column {} already", Quote(column.path)));
    edits_.resize(edits_before);
  }

  void Drop() {
    if (tokens_.TakeWords({"PRIMARY", "KEY"}) ||
        (tokens_.Peek(1).is_name() && tokens_.TakeIf("CONSTRAINT") && tokens_.Take().is_name())) {
      if (schema_.identifier_field_ids.empty()) tokens_.FailAt(tokens_.Peek(), "the table has no primary key");
      edits_.emplace_back(column::SetIdentifiers{});
      return;
    }
    const Named column = is_conditional_ ? Column() : Existing();
    if (column.field != nullptr) edits_.emplace_back(column::Drop{column.path});
  }

  void SetRequired(const Named& column, const Field& old, bool required) {
    if (required && !old.required) {
      tokens_.FailAt(*column.start, Format("{} cannot become NOT NULL: its files may hold nulls", Quote(column.path)));
    }
    if (!required && old.required) edits_.emplace_back(column::MakeOptional{column.path});
  }

  // A nested type is given whole, and may differ in what its fields could each be changed to.
  void SetType(const Named& column, const Type& old, const Type& type) {
    if (!old.is_nested() || !type.is_nested()) {
      edits_.emplace_back(column::Widen{column.path, type});
      return;
    }
    const auto same_name = [](const Field& a, const Field& b) { return a.name == b.name; };
    if (old.id != type.id || !std::ranges::equal(old.fields, type.fields, same_name)) {
      tokens_.FailAt(*column.start,
                     Format("change the fields of {} one by one, as {}.name", Quote(column.path), column.path));
    }
    for (size_t i = 0; i < old.fields.size(); ++i) {
      const Named inner{.path = column.path + '.' + old.fields[i].name, .start = column.start};
      SetRequired(inner, old.fields[i], type.fields[i].required);
      if (old.fields[i].type != type.fields[i].type) SetType(inner, old.fields[i].type, type.fields[i].type);
    }
  }

  // Flink's: the whole definition again.
  void Modify() {
    if (PrimaryKey(/*replaces=*/true)) return;
    const Named column = Existing();
    const Field field = TakeColumnBody(tokens_);
    SetType(column, column.field->type, field.type);
    if (!std::ranges::contains(schema_.identifier_field_ids, column.field->id)) {
      SetRequired(column, *column.field, field.required);
    }
    if (!field.doc.empty()) edits_.emplace_back(column::SetDoc{column.path, field.doc});
    if (!IsNull(field.write_default)) edits_.emplace_back(column::SetWriteDefault{column.path, field.write_default});
    Position(column);
  }

  // Spark's: one or more of a column's traits.
  void Alter() {
    const Named column = Existing();
    const size_t start = tokens_.position();
    while (Trait(column)) {
    }
    if (tokens_.position() == start) {
      tokens_.FailAt(tokens_.Peek(),
                     "expected TYPE, COMMENT, FIRST, AFTER, DROP NOT NULL, SET DEFAULT or DROP DEFAULT");
    }
  }

  bool Trait(const Named& column) {
    if (tokens_.TakeIf("TYPE") || tokens_.TakeWords({"SET", "DATA", "TYPE"})) {
      SetType(column, column.field->type, TakeColumnType(tokens_).type);
    } else if (tokens_.TakeIf("COMMENT")) {
      edits_.emplace_back(column::SetDoc{column.path, tokens_.TakeString("a comment")});
    } else if (tokens_.TakeWords({"DROP", "NOT", "NULL"})) {
      SetRequired(column, *column.field, false);
    } else if (tokens_.TakeWords({"SET", "NOT", "NULL"})) {
      SetRequired(column, *column.field, true);
    } else if (tokens_.TakeWords({"SET", "DEFAULT"})) {
      edits_.emplace_back(column::SetWriteDefault{column.path, TakeLiteral(tokens_, column.field->type)});
    } else if (tokens_.TakeWords({"DROP", "DEFAULT"})) {
      edits_.emplace_back(column::SetWriteDefault{.path = column.path});
    } else {
      return Position(column);
    }
    return true;
  }

  SqlTokens& tokens_;
  const Schema& schema_;
  std::vector<ColumnEdit> edits_;
  bool is_conditional_ = false;  // IF [NOT] EXISTS
};

}  // namespace

Change TakeColumnAction(SqlTokens& tokens, const Schema& schema) { return ColumnActionParser(tokens, schema).Parse(); }

}  // namespace calve
