#include "maintenance/compaction/sort/ordering.h"

#include <algorithm>

#include "base/error.h"
#include "data/arrow_columns.h"
#include "spec/ddl.h"
#include "spec/sql_tokens.h"

namespace calve {
namespace {

bool CanSortBy(const SortField& field, const Schema& schema) {
  return field.transform.kind != TransformKind::kUnknown && FindColumnPath(schema, field.source_id) &&
         CanTransform(field.transform, schema.FindField(field.source_id)->type);
}

// A column or a transform of one, which are spelled as in partitioning.
PartitionTerm TakeSortTerm(SqlTokens& tokens, std::string_view text) {
  const size_t begin = tokens.Peek().offset;
  tokens.TakeName("a column name");
  while (tokens.TakeIf(".")) tokens.TakeName("a column name");
  if (tokens.TakeIf("(")) {
    while (tokens.Peek().kind != SqlToken::Kind::kEnd && !tokens.Peek().Is(")")) tokens.Take();
    tokens.Expect(")");
  }
  const size_t end = tokens.Peek().kind == SqlToken::Kind::kEnd ? text.size() : tokens.Peek().offset;
  return ParsePartitionTerms(text.substr(begin, end - begin)).front();
}

SortField TakeSortField(SqlTokens& tokens, std::string_view text, const Schema& schema) {
  const PartitionTerm term = TakeSortTerm(tokens, text);
  const Field* column = schema.FindField(std::string_view(term.column));
  if (column == nullptr) Fail(ErrorKind::kUsage, "cannot sort by {}: there is no such column", Quote(term.column));
  SortField field{.source_id = column->id, .transform = term.transform};
  if (!CanSortBy(field, schema)) {
    Fail(ErrorKind::kUsage, "cannot sort by {}: {} gives no order to a column of type {} in this place",
         Quote(term.column), ToString(term.transform), ToString(column->type));
  }
  field.ascending = tokens.TakeIf("ASC") || !tokens.TakeIf("DESC");
  field.nulls_first = field.ascending;
  if (tokens.TakeIf("NULLS")) {
    field.nulls_first = tokens.TakeIf("FIRST");
    if (!field.nulls_first) tokens.Expect("LAST");
  }
  return field;
}

}  // namespace

Ordering ParseOrdering(std::string_view text, const TableMetadata& table) {
  SqlTokens tokens(text);
  Ordering ordering;
  ordering.interleaved = tokens.Peek(1).Is("(") && tokens.TakeIf("ZORDER") && tokens.TakeIf("(");
  do {
    ordering.fields.push_back(TakeSortField(tokens, text, table.schema()));
  } while (tokens.TakeIf(","));
  if (ordering.interleaved) tokens.Expect(")");
  tokens.ExpectEnd();
  if (!ordering.interleaved && ordering.fields == table.sort_order().fields) {
    ordering.sort_order_id = table.default_sort_order_id;
  }
  return ordering;
}

Ordering OrderingOf(const TableMetadata& table) {
  const std::vector<SortField>& all = table.sort_order().fields;
  const auto end =
      std::ranges::find_if_not(all, [&](const SortField& field) { return CanSortBy(field, table.schema()); });
  Ordering ordering{.fields = std::vector(all.begin(), end)};
  if (!all.empty() && end == all.end()) ordering.sort_order_id = table.default_sort_order_id;
  return ordering;
}

}  // namespace calve
