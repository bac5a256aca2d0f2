#include "sql/write/forms.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace calve {
namespace {

using Stops = std::initializer_list<std::string_view>;

bool IsAnyOf(const SqlToken& token, Stops spellings) {
  return std::ranges::any_of(spellings, [&](std::string_view spelling) { return token.Is(spelling); });
}

class WriteParser {
 public:
  explicit WriteParser(const Statement& statement) : statement_(statement), tokens_(TokensOf(statement)) {}

  // Up to the end of the target's name.
  bool TakeHead() {
    if (tokens_.Peek().Is("WITH")) TakeWith();
    verb_ = &tokens_.Take();
    if (verb_->Is("INSERT")) {
      if (tokens_.TakeIf("OR")) conflict_rule_ = &tokens_.Take();
      overwrite_ = tokens_.TakeIf("OVERWRITE");
      if (!overwrite_) tokens_.Expect("INTO");
    } else if (verb_->Is("DELETE")) {
      tokens_.Expect("FROM");
    } else if (verb_->Is("MERGE")) {
      tokens_.Expect("INTO");
    } else if (!IsAnyOf(*verb_, {"UPDATE", "TRUNCATE"})) {
      return false;
    }
    if (IsAnyOf(*verb_, {"INSERT", "TRUNCATE"})) tokens_.TakeIf("TABLE");
    form_.target.name = TakeNameAt("a table name");
    return true;
  }

  const NameAt& target() const { return form_.target.name; }

  WriteForm TakeRest() {
    for (OptionsHint& hint : FindOptionsHints(statement_)) {
      if (hint.begin < verb_->offset || hint.begin > tokens_.Peek().offset) continue;
      form_.target.hints.values.merge(hint.options.values);
      form_.target.hints.offsets.merge(hint.options.offsets);
    }
    if (verb_->Is("INSERT")) {
      form_.body = TakeInsert();
    } else if (verb_->Is("TRUNCATE")) {
      form_.body = TruncateForm{.partition = TakePartition()};
    } else if (verb_->Is("MERGE")) {
      form_.body = TakeMerge();
    } else {
      form_.body = TakeFiltered();
    }
    if (tokens_.Peek().Is("RETURNING")) Refuse("RETURNING is not supported. Read the rows with SELECT");
    tokens_.ExpectEnd();
    return std::move(form_);
  }

  bool HasOrderByAhead() {
    const size_t start = tokens_.position();
    while (tokens_.TakeIf("(")) continue;
    Skip({"ORDER"});
    const bool found = tokens_.Peek().Is("ORDER");
    tokens_.Seek(start);
    return found;
  }

 private:
  [[noreturn]] void Refuse(std::string_view problem) const { tokens_.FailAt(tokens_.Peek(), problem); }

  // Up to the end, an unmatched bracket, or a stop outside brackets and CASE. Comments go with what they follow.
  TextSpan Skip(Stops stops) {
    const size_t begin = tokens_.Peek().offset;
    int brackets = 0;
    int cases = 0;
    for (const SqlToken* last = nullptr; !tokens_.at_end(); last = &tokens_.Take()) {
      const SqlToken& token = tokens_.Peek();
      if (last != nullptr && token.is_name() && (last->Is(".") || (last->Is("DISTINCT") && token.Is("FROM")))) continue;
      const bool closes = IsAnyOf(token, {")", "]", "}"});
      if (brackets == 0 && (closes || (cases == 0 && IsAnyOf(token, stops)))) break;
      brackets += static_cast<int>(IsAnyOf(token, {"(", "[", "{"})) - static_cast<int>(closes);
      if (brackets == 0) cases += static_cast<int>(token.Is("CASE")) - static_cast<int>(token.Is("END") && cases > 0);
    }
    return {.begin = begin, .end = tokens_.Peek().offset};
  }

  TextSpan TakeSpan(std::string_view what, Stops stops) {
    const TextSpan span = Skip(stops);
    if (span.empty()) Refuse(Format("expected {}", what));
    return span;
  }

  TextSpan TakeValue(Stops stops) {
    const size_t start = tokens_.position();
    const TextSpan value = TakeSpan("a value", stops);
    return tokens_.position() == start + 1 && tokens_.all()[start].Is("DEFAULT") ? TextSpan() : value;
  }

  NameAt TakeNameAt(std::string_view what) {
    const size_t offset = tokens_.Peek().offset;
    return {.parts = TakeDottedName(tokens_, what), .offset = offset};
  }

  // The verb is the word after the bracket that ends the last definition.
  void TakeWith() {
    form_.with.begin = tokens_.Peek().offset;
    do {
      Skip({"("});
      if (!tokens_.TakeIf("(")) return;
      Skip({});
    } while (tokens_.TakeIf(")") && IsAnyOf(tokens_.Peek(), {",", "AS", "USING"}));
    form_.with.end = tokens_.Peek().offset;
  }

  void TakeAlias(Stops keywords) {
    if (tokens_.TakeIf("AS") || (tokens_.Peek().is_name() && !IsAnyOf(tokens_.Peek(), keywords))) {
      form_.target.alias = tokens_.TakeName("an alias");
    }
  }

  std::vector<Assignment> TakePartition() {
    std::vector<Assignment> columns;
    if (!tokens_.TakeIf("PARTITION")) return columns;
    tokens_.Expect("(");
    do {
      columns.push_back({.column = TakeNameAt("a partition column")});
      if (tokens_.TakeIf("=")) columns.back().value = TakeSpan("a constant", {","});
    } while (tokens_.TakeIf(","));
    tokens_.Expect(")");
    return columns;
  }

  std::vector<NameAt> TakeColumns() {
    std::vector<NameAt> columns;
    tokens_.Expect("(");
    do {
      columns.push_back(TakeNameAt("a column name"));
    } while (tokens_.TakeIf(","));
    tokens_.Expect(")");
    return columns;
  }

  std::vector<TextSpan> TakeRow() {
    std::vector<TextSpan> cells;
    tokens_.Expect("(");
    do {
      cells.push_back(TakeValue({","}));
    } while (tokens_.TakeIf(","));
    tokens_.Expect(")");
    return cells;
  }

  // None if there is more to the query than VALUES.
  std::vector<std::vector<TextSpan>> TakeRows() {
    std::vector<std::vector<TextSpan>> rows;
    if (!tokens_.TakeIf("VALUES")) return {};
    do {
      tokens_.TakeIf("ROW");
      if (!tokens_.Peek().Is("(")) return {};
      rows.push_back(TakeRow());
    } while (tokens_.TakeIf(","));
    if (!tokens_.at_end()) return {};
    return rows;
  }

  InsertForm TakeInsert() {
    constexpr std::string_view kUseMerge = "an Iceberg table enforces no key. Use MERGE, or set write.upsert.enabled";
    if (conflict_rule_ != nullptr) tokens_.FailAt(*conflict_rule_, kUseMerge);
    InsertForm insert{.overwrite = overwrite_, .partition = TakePartition()};
    const SqlToken& inner = tokens_.Peek(1);
    const bool begins_query = inner.Is("(") || (IsAnyOf(inner, {"SELECT", "WITH", "VALUES", "FROM", "TABLE"}) &&
                                                !IsAnyOf(tokens_.Peek(2), {",", ")"}));
    if (tokens_.Peek().Is("(") && !begins_query) {
      insert.columns = TakeColumns();
      if (insert.partition.empty()) insert.partition = TakePartition();
    } else if (!tokens_.TakeWords({"BY", "POSITION"})) {
      insert.by_name = tokens_.TakeWords({"BY", "NAME"});
    }
    if (!IsAnyOf(tokens_.Peek(), {"SELECT", "WITH", "VALUES", "FROM", "TABLE", "(", "PIVOT", "UNPIVOT"})) {
      Refuse("expected VALUES or a query");
    }
    insert.is_ordered = HasOrderByAhead();
    const size_t start = tokens_.position();
    if (!insert.by_name) insert.rows = TakeRows();
    tokens_.Seek(start);
    insert.query = Skip({"ON", "RETURNING"});
    while (tokens_.TakeIf("ON")) {
      if (tokens_.Peek().Is("CONFLICT") && IsAnyOf(tokens_.Peek(1), {"(", "DO"})) Refuse(kUseMerge);
      insert.query.end = Skip({"ON", "RETURNING"}).end;
    }
    return insert;
  }

  std::vector<Assignment> TakeAssignments() {
    std::vector<Assignment> assignments;
    do {
      NameAt column = TakeNameAt("a column name");
      tokens_.Expect("=");
      assignments.push_back(
          {.column = std::move(column), .value = TakeValue({",", "FROM", "WHERE", "WHEN", "RETURNING"})});
    } while (tokens_.TakeIf(","));
    return assignments;
  }

  FilteredForm TakeFiltered() {
    FilteredForm form{.clause = {.offset = verb_->offset}};
    TakeAlias({"SET", "USING", "WHERE", "RETURNING"});
    const bool updates = verb_->Is("UPDATE");
    if (updates) {
      tokens_.Expect("SET");
      form.clause.action = EditAction::kUpdate;
      form.clause.assignments = TakeAssignments();
    }
    if (tokens_.TakeIf(updates ? "FROM" : "USING")) form.others = TakeSpan("a table", {"WHERE", "RETURNING"});
    if (tokens_.TakeIf("WHERE")) form.where = TakeCondition({});
    return form;
  }

  // It goes inside a query, where any of these would become a clause.
  TextSpan TakeCondition(Stops stops) {
    const size_t start = tokens_.position();
    const TextSpan span = TakeSpan("a condition", stops.size() > 0 ? stops : Stops{"RETURNING"});
    const size_t end = tokens_.position();
    tokens_.Seek(start);
    Skip({",", "ORDER", "LIMIT", "GROUP", "UNION"});
    if (tokens_.position() < end) Refuse("expected the end of the condition");
    tokens_.Seek(end);
    return span;
  }

  // Of the table whose tokens have just been taken, from `start` on: its alias, or the last part of its name.
  std::string NameOfSource(size_t start) const {
    const std::vector<SqlToken>& all = tokens_.all();
    size_t last = tokens_.position() - 1;
    if (all[last].Is(")")) {  // As in "AS s (a, b)".
      while (last > start && !all[last].Is("(")) --last;
      if (last < start + 2 || !(all[last - 2].Is(")") || all[last - 2].is_name())) return "";
      --last;
    }
    return all[last].is_name() ? all[last].text : "";
  }

  void TakeInsertAction(RowClause& clause) {
    clause.action = EditAction::kInsert;
    clause.takes_all = tokens_.TakeIf("*") || tokens_.TakeWords({"BY", "NAME"});
    if (clause.takes_all) return;
    const std::vector<NameAt> columns = tokens_.Peek().Is("(") ? TakeColumns() : std::vector<NameAt>();
    const SqlToken& start = tokens_.Peek();
    tokens_.Expect("VALUES");
    const std::vector<TextSpan> values = TakeRow();
    if (!columns.empty() && columns.size() != values.size()) {
      tokens_.FailAt(start, Format("expected {}, one for each column", Plural(std::ssize(columns), "value")));
    }
    for (size_t at = 0; at < values.size(); ++at) {
      clause.assignments.push_back({.column = columns.empty() ? NameAt() : columns[at], .value = values[at]});
    }
  }

  void TakeClause(MergeForm& merge) {
    RowClause clause{.offset = tokens_.Peek().offset};
    tokens_.Expect("WHEN");
    std::vector<RowClause>* group = &merge.matched;
    if (tokens_.TakeWords({"NOT", "MATCHED", "BY", "SOURCE"})) {
      group = &merge.only_in_target;
    } else if (tokens_.TakeWords({"NOT", "MATCHED"})) {
      tokens_.TakeWords({"BY", "TARGET"});
      group = &merge.only_in_source;
    } else {
      tokens_.Expect("MATCHED");
    }
    if (!group->empty() && group->back().condition.empty()) {
      statement_.FailAt(clause.offset, "this clause can never apply: an earlier one of its kind has no condition");
    }
    if (tokens_.TakeIf("AND")) clause.condition = TakeCondition({"THEN"});
    tokens_.Expect("THEN");
    if (group == &merge.only_in_source) {
      tokens_.Expect("INSERT");
      TakeInsertAction(clause);
    } else if (tokens_.TakeWords({"UPDATE", "SET"})) {
      clause.action = EditAction::kUpdate;
      clause.takes_all = group == &merge.matched && tokens_.TakeIf("*");
      if (!clause.takes_all) clause.assignments = TakeAssignments();
    } else if (!tokens_.TakeIf("DELETE")) {
      Refuse("expected UPDATE SET or DELETE");
    }
    group->push_back(std::move(clause));
  }

  MergeForm TakeMerge() {
    MergeForm merge;
    TakeAlias({"USING"});
    tokens_.Expect("USING");
    const size_t start = tokens_.position();
    merge.source = TakeSpan("a table or a query", {"ON", "WHEN"});
    merge.source_name = NameOfSource(start);
    tokens_.Expect("ON");
    merge.on = TakeCondition({"WHEN"});
    do {
      TakeClause(merge);
    } while (tokens_.Peek().Is("WHEN"));
    return merge;
  }

  const Statement& statement_;
  SqlTokens tokens_;
  WriteForm form_;
  const SqlToken* verb_ = nullptr;
  const SqlToken* conflict_rule_ = nullptr;  // After INSERT OR.
  bool overwrite_ = false;
};

}  // namespace

std::optional<NameAt> FindWriteTarget(const Statement& statement) {
  WriteParser parser(statement);
  return parser.TakeHead() ? std::optional(parser.target()) : std::nullopt;
}

WriteForm ParseWrite(const Statement& statement) {
  WriteParser parser(statement);
  parser.TakeHead();
  return parser.TakeRest();
}

bool HasOrderBy(const Statement& query) { return WriteParser(query).HasOrderByAhead(); }

}  // namespace calve
