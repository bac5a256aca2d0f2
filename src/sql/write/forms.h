#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sql/text/syntax.h"

// The statements that change rows, cut into their clauses. Expressions and queries stay text, for the engine.
namespace calve {

// Bytes of the statement's text.
struct TextSpan {
  size_t begin = 0;
  size_t end = 0;

  bool empty() const { return begin == end; }
};

// A column, a struct's field or a table, where it is named.
struct NameAt {
  std::vector<std::string> parts;
  size_t offset = 0;
};

struct TargetForm {
  NameAt name;
  std::string alias;  // Empty if it has none.
  OptionList hints;
};

struct Assignment {
  NameAt column;
  TextSpan value;  // Empty for DEFAULT, and for a PARTITION column that has none.
};

struct InsertForm {
  bool overwrite = false;
  bool by_name = false;
  std::vector<Assignment> partition;
  std::vector<NameAt> columns;
  TextSpan query;
  bool is_ordered = false;                  // The query has ORDER BY.
  std::vector<std::vector<TextSpan>> rows;  // If the query is only VALUES. A cell is empty for DEFAULT.
};

// The numbers pass through queries.
enum class EditAction : uint8_t { kInsert = 1, kUpdate = 2, kDelete = 3 };

// WHEN ... [AND condition] THEN action
struct RowClause {
  EditAction action = EditAction::kDelete;
  size_t offset = 0;
  TextSpan condition;
  bool takes_all = false;               // UPDATE SET * or INSERT *
  std::vector<Assignment> assignments;  // Those of INSERT VALUES without a column list have no names.
};

// UPDATE, or DELETE.
struct FilteredForm {
  RowClause clause;
  TextSpan others;  // After FROM or USING.
  TextSpan where;
};

struct MergeForm {
  TextSpan source;
  std::string source_name;  // Empty if it has none.
  TextSpan on;
  std::vector<RowClause> matched;
  std::vector<RowClause> only_in_source;
  std::vector<RowClause> only_in_target;
};

struct TruncateForm {
  std::vector<Assignment> partition;
};

struct WriteForm {
  TextSpan with;  // The WITH clause before it.
  TargetForm target;
  std::variant<InsertForm, FilteredForm, MergeForm, TruncateForm> body;
};

// The table that a statement changes, read without looking further. Nothing if it is of another kind.
std::optional<NameAt> FindWriteTarget(const Statement& statement);

// For a statement that has a target.
WriteForm ParseWrite(const Statement& statement);

bool HasOrderBy(const Statement& query);

}  // namespace calve
