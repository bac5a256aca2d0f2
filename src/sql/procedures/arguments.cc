#include "sql/procedures/arguments.h"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "data/arrow_status.h"
#include "spec/ddl.h"
#include "sql/write/destination.h"
#include "sql/write/query_text.h"

namespace calve {
namespace {

// A string, number or boolean, as text. Spark writes a long as 12L.
std::string TakeScalar(SqlTokens& tokens) {
  const bool is_number = tokens.Peek(tokens.Peek().Is("-") ? 1 : 0).kind == SqlToken::Kind::kNumber;
  std::string text = TakeOptionValue(tokens);
  if (is_number && !tokens.TakeIf("L") && (text.ends_with('L') || text.ends_with('l'))) text.pop_back();
  return text;
}

std::vector<std::string> ItemsOf(const Statement& argument, std::string_view keyword) {
  SqlTokens tokens = TokensOf(argument);
  if (keyword != "ARRAY" || !tokens.Peek().Is("[")) tokens.Expect(keyword);
  const bool is_square = tokens.TakeIf("[");
  if (!is_square) tokens.Expect("(");
  std::vector<std::string> items;
  while (!tokens.TakeIf(is_square ? "]" : ")")) {
    if (!items.empty()) tokens.Expect(",");
    items.push_back(TakeScalar(tokens));
  }
  tokens.ExpectEnd();
  return items;
}

}  // namespace

ProcedureCall::ProcedureCall(const StatementRun& run, std::string catalog, SqlTokens& tokens,
                             const std::vector<std::string>& parameters, size_t required)
    : run_(run), catalog_(std::move(catalog)) {
  const SqlToken& opening = tokens.Peek();
  tokens.Expect("(");
  std::vector<std::string> seen;
  for (bool has_names = false; !tokens.TakeIf(")");) {
    if (!seen.empty()) tokens.Expect(",");
    const SqlToken& start = tokens.Peek();
    std::string name;
    if (tokens.Peek(1).Is("=>")) {
      has_names = true;
      name = ToLower(tokens.TakeName("an argument's name"));
      tokens.Take();
    } else if (has_names) {
      tokens.FailAt(start, "after a named argument, each needs its name, as in name => value");
    } else if (seen.size() < parameters.size()) {
      name = parameters[seen.size()];
    }
    if (!std::ranges::contains(parameters, name)) {
      tokens.FailAt(start, Format("the procedure has no such argument. It takes {}", Join(parameters, ", ")));
    }
    if (std::ranges::contains(seen, name)) tokens.FailAt(start, Format("{} is given twice", name));
    seen.push_back(name);
    Statement value = TakeUntil(tokens, run.statement, {","});
    if (value.text.empty()) tokens.FailAt(tokens.Peek(), "expected a value");
    if (ToUpper(value.text) != "NULL") given_.emplace(std::move(name), std::move(value));
  }
  tokens.ExpectEnd();
  for (size_t at = 0; at < required; ++at) {
    if (!Has(parameters[at])) tokens.FailAt(opening, Format("the argument {} is missing", parameters[at]));
  }
}

std::string ProcedureCall::String(std::string_view name) const {
  const auto found = given_.find(name);
  if (found == given_.end()) return "";
  SqlTokens tokens = TokensOf(found->second);
  std::string text = TakeScalar(tokens);
  tokens.ExpectEnd();
  return text;
}

std::optional<int64_t> ProcedureCall::Integer(std::string_view name, int64_t least, int64_t most) const {
  if (!Has(name)) return std::nullopt;
  const std::optional<int64_t> number = ParseInteger(String(name));
  if (!number) Refuse(name, "expected a whole number");
  if (*number < least || *number > most) Refuse(name, Format("expected a number from {} to {}", least, most));
  return number;
}

std::optional<bool> ProcedureCall::Boolean(std::string_view name) const {
  if (!Has(name)) return std::nullopt;
  const std::string text = ToLower(String(name));
  if (text != "true" && text != "false") Refuse(name, "expected true or false");
  return text == "true";
}

std::optional<int64_t> ProcedureCall::TimeMillis(std::string_view name) const {
  const auto found = given_.find(name);
  if (found == given_.end()) return std::nullopt;
  QueryText query(found->second);
  query << "SELECT epoch_ms((" << TextSpan{.end = found->second.text.size()} << ")::TIMESTAMPTZ)";
  Value millis;
  RowsOnlySink sink([&](const Batch& batch) {
    if (batch->num_rows() > 0) millis = ValueAt(*batch->column(0), 0);
  });
  run_.engine().Run(query.ForEngine(scope(), {}), sink);
  if (!std::holds_alternative<int64_t>(millis)) Refuse(name, "expected a timestamp");
  return std::get<int64_t>(millis);
}

std::vector<std::string> ProcedureCall::List(std::string_view name) const {
  const auto found = given_.find(name);
  return found == given_.end() ? std::vector<std::string>() : ItemsOf(found->second, "ARRAY");
}

Properties ProcedureCall::Map(std::string_view name) const {
  const auto found = given_.find(name);
  if (found == given_.end()) return {};
  const std::vector<std::string> items = ItemsOf(found->second, "MAP");
  if (items.size() % 2 != 0) Refuse(name, "expected a value after each key");
  Properties map;
  for (size_t at = 0; at < items.size(); at += 2) {
    if (!map.emplace(items[at], items[at + 1]).second) Refuse(name, Format("{} is given twice", Quote(items[at])));
  }
  return map;
}

FullName ProcedureCall::TableNamed() const {
  const std::string text = String("table");
  SqlTokens tokens(text, [&](size_t /*offset*/, std::string_view problem) { Refuse("table", problem); });
  std::vector<std::string> parts = TakeDottedName(tokens, "a table name");
  tokens.ExpectEnd();
  if (catalog_.empty()) return scope().Resolve(std::move(parts));
  const bool names_catalog = parts.size() >= 3 && scope().catalogs.contains(parts[0]);
  if (parts.size() >= 2 && !names_catalog) parts.insert(parts.begin(), catalog_);
  FullName name = scope().Resolve(std::move(parts));
  if (name.catalog != catalog_) Refuse("table", Format("expected database.table in the catalog {}", Quote(catalog_)));
  return name;
}

Table ProcedureCall::LoadTable() const {
  const FullName name = TableNamed();
  std::optional<Table> table = scope().transaction.Find(scope(), name);
  if (!table) Fail(ErrorKind::kNotFound, "there is no table {}. See SHOW TABLES", ToString(name.table));
  return *std::move(table);
}

WorkLimits ProcedureCall::Limits() const {
  return {.memory_bytes = scope().memory_limit / 2, .spill_folder = scope().spill_folder, .pace = [&scope = scope()] {
            CheckInterrupt(scope);
          }};
}

void ProcedureCall::Refuse(std::string_view name, std::string_view problem) const {
  const auto found = given_.find(name);
  (found != given_.end() ? found->second : run_.statement).FailAt(0, Format("{}: {}", name, problem));
}

void ProcedureCall::Return(std::string_view columns, const std::vector<std::vector<Value>>& rows) const {
  const Schema schema{.fields = ParseColumnList(columns).fields};
  run_.sink.Begin(schema);
  if (!rows.empty()) {
    arrow::ArrayVector arrays;
    for (size_t at = 0; at < schema.fields.size(); ++at) {
      arrow::ArrayVector cells;
      for (const std::vector<Value>& row : rows) cells.push_back(ConstantColumn(schema.fields[at].type, row[at], 1));
      arrays.push_back(Unwrap(arrow::Concatenate(cells)));
    }
    run_.sink.Rows(arrow::RecordBatch::Make(ToArrowSchema(schema), std::ssize(rows), std::move(arrays)));
  }
  run_.sink.End();
}

}  // namespace calve
