#include "sql/streaming/bound_query.h"

#include <algorithm>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/logical_dependent_join.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <set>

#include "base/error.h"
#include "sql/engine/errors.h"
#include "sql/streaming/query_tree.h"

namespace calve {
namespace {

using BoundPart = duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::LogicalOperator;
using Step = duckdb::LogicalOperatorType;

constexpr std::string_view kRefusal = "this query cannot run as a stream: ";
constexpr std::string_view kAdvice =
    ". Calve keeps projections, filters, look-up joins and simple aggregates current. For more, run it in Flink with "
    "Calve's Flink connector, or as a batch query";

const duckdb::ColumnBinding* BindingOf(const BoundPart& expression) {
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) return nullptr;
  return &expression.Cast<duckdb::BoundColumnRefExpression>().binding;
}

// Whether `test` holds for any column that the expression uses.
bool AnyColumn(const BoundPart& expression, const std::function<bool(const BoundPart&)>& test) {
  bool found = BindingOf(expression) != nullptr && test(expression);
  duckdb::ExpressionIterator::EnumerateChildren(
      expression, [&](const BoundPart& child) { found = found || AnyColumn(child, test); });
  return found;
}

std::string_view WhatStepIs(const LogicalOperator& step) {
  switch (step.type) {
    case Step::LOGICAL_DISTINCT:
      return "DISTINCT";
    case Step::LOGICAL_WINDOW:
      return "a window function";
    case Step::LOGICAL_ORDER_BY:
      return "ORDER BY";
    case Step::LOGICAL_LIMIT:
      return "LIMIT";
    case Step::LOGICAL_SAMPLE:
      return "a sample";
    case Step::LOGICAL_UNION:
      return "UNION";
    case Step::LOGICAL_EXCEPT:
    case Step::LOGICAL_INTERSECT:
      return "EXCEPT or INTERSECT";
    case Step::LOGICAL_MATERIALIZED_CTE:
    case Step::LOGICAL_RECURSIVE_CTE:
      return "a recursive query";
    case Step::LOGICAL_POSITIONAL_JOIN:
      return "a positional join";
    default:
      return "a step that needs all of its rows at once";
  }
}

void CheckAggregates(const duckdb::LogicalAggregate& aggregate) {
  static const std::set<std::string> kKept = {"count", "count_star", "sum", "min", "max", "avg", "mean"};
  if (aggregate.grouping_sets.size() > 1 || !aggregate.grouping_functions.empty()) {
    RefuseQuery("it has GROUPING SETS, ROLLUP or CUBE");
  }
  for (const auto& expression : aggregate.expressions) {
    const auto& call = expression->Cast<duckdb::BoundAggregateExpression>();
    if (!kKept.contains(call.function.name) || call.children.size() > 1) {
      RefuseQuery(Format("it has the aggregate {}, and only COUNT, SUM, MIN, MAX and AVG of one value can be merged",
                         ToUpper(call.function.name)));
    }
    if (call.IsDistinct()) RefuseQuery("an aggregate of DISTINCT values would have to remember them all");
  }
}

}  // namespace

void RefuseQuery(std::string_view reason) { Fail(ErrorKind::kInvalid, "{}{}{}", kRefusal, reason, kAdvice); }

std::optional<std::string> ReasonOfRefusal(const Error& error) {
  const std::string_view text = error.what();
  if (!text.starts_with(kRefusal) || !text.ends_with(kAdvice)) return std::nullopt;
  return std::string(text.substr(kRefusal.size(), text.size() - kRefusal.size() - kAdvice.size()));
}

BoundQuery::BoundQuery(duckdb::Connection& connection, const std::string& sql, const StreamSource& source)
    : source_(source) {
  const QueryTree tree = ParseQueryTree(sql);
  if (!tree) RefuseQuery("it has a form that cannot be rewritten");
  try {
    connection.context->RunFunctionInTransaction([&] {
      binder_ = duckdb::Binder::CreateBinder(*connection.context);
      bound_ = binder_->Bind(static_cast<duckdb::SQLStatement&>(*tree));
    });
  } catch (const duckdb::Exception& error) {
    RefuseQuery(Format("it uses what only this session or a batch query has ({})",
                       FromEngineError(duckdb::ErrorData(error)).what()));
  }
  if (!FindPath(*bound_.plan)) RefuseQuery("it reads the stream within an expression");
  for (size_t depth = path_.size() - 1; depth-- > 0;) CheckStep(depth);
  if (aggregate_ != nullptr && aggregate_ != path_.at(1)) {
    RefuseQuery("its GROUP BY is not its last step. Keep the groups in a table, and read or stream that");
  }
}

bool BoundQuery::FindPath(LogicalOperator& step) {
  path_.push_back(&step);
  if (step.type == Step::LOGICAL_GET &&
      std::ranges::contains(step.Cast<duckdb::LogicalGet>().names, kRowNumberColumn)) {
    return true;
  }
  if (std::ranges::any_of(step.children, [&](const auto& child) { return FindPath(*child); })) return true;
  path_.pop_back();
  return false;
}

void BoundQuery::CheckStep(size_t depth) {
  LogicalOperator& step = *path_[depth];
  switch (step.type) {
    case Step::LOGICAL_PROJECTION:
      definitions_[step.Cast<duckdb::LogicalProjection>().table_index] = &step.expressions;
      return;
    case Step::LOGICAL_AGGREGATE_AND_GROUP_BY:
      if (aggregate_ != nullptr) RefuseQuery("it aggregates twice. Keep the first result in a table, and stream that");
      aggregate_ = &step.Cast<duckdb::LogicalAggregate>();
      CheckAggregates(*aggregate_);
      definitions_[aggregate_->group_index] = &aggregate_->groups;
      break;
    case Step::LOGICAL_FILTER:
      if (aggregate_ != nullptr) {
        RefuseQuery(
            "HAVING, or any filter of groups, would lose the sums of those that it hides. Filter when you read");
      }
      break;
    case Step::LOGICAL_UNNEST:
      break;
    case Step::LOGICAL_COMPARISON_JOIN:
    case Step::LOGICAL_ANY_JOIN:
    case Step::LOGICAL_ASOF_JOIN:
    case Step::LOGICAL_DEPENDENT_JOIN:
    case Step::LOGICAL_CROSS_PRODUCT:
      CheckJoin(step, step.children[0].get() == path_[depth + 1] ? 0 : 1);
      break;
    default:
      RefuseQuery(Format("it has {}", WhatStepIs(step)));
  }
  NoteConditions(step);
}

void BoundQuery::CheckJoin(LogicalOperator& join, size_t stream_side) {
  using duckdb::JoinType;
  has_join_ = true;
  NoteOtherSide(*join.children[1 - stream_side]);
  if (join.type == Step::LOGICAL_CROSS_PRODUCT) return;
  const JoinType type = static_cast<duckdb::LogicalJoin&>(join).join_type;  // NOLINT(*-static-cast-downcast)
  const bool is_lopsided = join.type == Step::LOGICAL_ASOF_JOIN || join.type == Step::LOGICAL_DEPENDENT_JOIN;
  const bool follows_left = type == JoinType::INNER || type == JoinType::LEFT || type == JoinType::SEMI ||
                            type == JoinType::ANTI || type == JoinType::MARK || type == JoinType::SINGLE;
  const bool follows_right = !is_lopsided && (type == JoinType::INNER || type == JoinType::RIGHT);
  if (stream_side == 0 ? follows_left : follows_right) return;
  RefuseQuery("a join or subquery in it gives rows that depend on what the stream has yet to bring");
}

void BoundQuery::NoteConditions(LogicalOperator& step) {
  const auto note = [&](const duckdb::unique_ptr<BoundPart>* part) {
    if (!*part) return;
    reads_tables_ |= (*part)->HasSubquery();
    conditions_.push_back(part->get());
  };
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(step, note);
  if (step.type != Step::LOGICAL_DEPENDENT_JOIN) return;
  const auto& join = step.Cast<duckdb::LogicalDependentJoin>();
  note(&join.join_condition);
  for (const auto& part : join.arbitrary_expressions) note(&part);
  for (const auto& part : join.expression_children) note(&part);
}

void BoundQuery::NoteOtherSide(LogicalOperator& step) {
  static const std::set<std::string> kFixedFunctions = {"unnest", "range", "generate_series"};
  reads_tables_ |=
      step.type == Step::LOGICAL_SAMPLE ||
      (step.type == Step::LOGICAL_GET && !kFixedFunctions.contains(step.Cast<duckdb::LogicalGet>().function.name));
  NoteConditions(step);
  for (const auto& child : step.children) NoteOtherSide(*child);
}

const BoundPart* BoundQuery::DefinitionOf(const BoundPart& column) const {
  const duckdb::ColumnBinding* binding = BindingOf(column);
  const auto found = binding != nullptr ? definitions_.find(binding->table_index) : definitions_.end();
  return found != definitions_.end() ? found->second->at(binding->column_index).get() : nullptr;
}

bool BoundQuery::IsSteady(const BoundPart& expression) const {
  const auto& stream = path_.back()->Cast<duckdb::LogicalGet>();
  return expression.IsConsistent() && !AnyColumn(expression, [&](const BoundPart& column) {
           if (const BoundPart* definition = DefinitionOf(column)) return !IsSteady(*definition);
           const duckdb::ColumnBinding& binding = *BindingOf(column);
           return binding.table_index == stream.table_index &&
                  std::ranges::contains(
                      source_.unsteady,
                      stream.names.at(stream.GetColumnIds().at(binding.column_index).GetPrimaryIndex()));
         });
}

std::string BoundQuery::WhyNotRepeatable() const {
  if (reads_tables_) return "a table that it looks up may have changed since the row came";
  for (const BoundPart* condition : conditions_) {
    if (!IsSteady(*condition)) return Format("{} may not be what it was when the row came", condition->ToString());
  }
  return "";
}

std::optional<BoundQuery::Copy> BoundQuery::CopyOfSource(size_t column) const {
  const auto makes_source_columns = [](const LogicalOperator* step) {
    const auto is_row_number = [](const auto& item) { return item->GetName() == kRowNumberColumn; };
    return step->type == Step::LOGICAL_PROJECTION && std::ranges::none_of(step->expressions, is_row_number);
  };
  const size_t source_index = std::ranges::find_last_if(path_, makes_source_columns).front()->GetTableIndex().at(0);
  Copy copy;
  for (const BoundPart* at = &Item(column); at != nullptr;) {
    if (at->GetExpressionClass() == ExpressionClass::BOUND_CAST) {
      copy.casts.insert(copy.casts.begin(), at->return_type);
      at = at->Cast<duckdb::BoundCastExpression>().child.get();
    } else if (const duckdb::ColumnBinding* binding = BindingOf(*at);
               binding != nullptr && binding->table_index == source_index) {
      copy.source_column = binding->column_index;
      return copy;
    } else {
      at = DefinitionOf(*at);
    }
  }
  return std::nullopt;
}

bool BoundQuery::UsesAggregates(size_t column) const {
  return AnyColumn(Item(column),
                   [&](const BoundPart& used) { return BindingOf(used)->table_index == aggregate_->aggregate_index; });
}

// Past renamings and added constants, so that the start and the end of a window have one root.
const BoundPart* BoundQuery::RootOf(const BoundPart& expression) const {
  if (const BoundPart* definition = DefinitionOf(expression)) return RootOf(*definition);
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return &expression;
  const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
  const bool is_shift = (call.function.name == "+" || call.function.name == "-") && call.children.size() == 2 &&
                        call.children[1]->IsFoldable() && call.children[1]->IsConsistent();
  return is_shift ? RootOf(*call.children[0]) : &expression;
}

bool BoundQuery::TellsGroup(size_t column, size_t group) const {
  return RootOf(Item(column))->Equals(*RootOf(*aggregate_->groups.at(group)));
}

}  // namespace calve
