#include "sql/write/functions/filter.h"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/bound_comparison_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>

#include "spec/expression/leaf.h"
#include "sql/engine/convert/types.h"
#include "sql/scan/filters.h"

namespace calve {
namespace {

using duckdb::ExpressionClass;
using duckdb::ExpressionType;

// What it cannot translate passes every row. `negate` says that an odd number of NOTs stands over an expression.
class ConditionTranslator {
 public:
  ConditionTranslator(duckdb::ClientContext& context, const BoundColumns& columns, bool reads_clock)
      : context_(context), columns_(columns), reads_clock_(reads_clock) {}

  bool is_exact() const { return is_exact_; }

  Expression Translate(const duckdb::Expression& condition, bool negate) {
    if (const std::optional<duckdb::Value> value = ConstantOf(condition)) {
      if (value->IsNull()) return Constant(false);
      return value->type() == duckdb::LogicalType::BOOLEAN ? Constant(value->GetValue<bool>() != negate) : Unknown();
    }
    if (const Field* column = ColumnOf(condition); column != nullptr && column->type.id == TypeId::kBoolean) {
      return MakeLeaf(Op::kEqual, column->id, column->type, {!negate});
    }
    switch (condition.GetExpressionClass()) {
      case ExpressionClass::BOUND_CONJUNCTION:
        return Conjunction(condition.Cast<duckdb::BoundConjunctionExpression>(), negate);
      case ExpressionClass::BOUND_OPERATOR:
        return Operator(condition.Cast<duckdb::BoundOperatorExpression>(), negate);
      case ExpressionClass::BOUND_COMPARISON: {
        const auto& comparison = condition.Cast<duckdb::BoundComparisonExpression>();
        return Comparison(*comparison.left, comparison.GetExpressionType(), *comparison.right, negate);
      }
      default:
        return Unknown();
    }
  }

 private:
  Expression Unknown() {
    is_exact_ = false;
    return Constant(true);
  }

  const Field* ColumnOf(const duckdb::Expression& expression) const {
    for (const auto& [bound, field] : columns_) {
      if (bound->Equals(expression)) return field;
    }
    return nullptr;
  }

  std::optional<duckdb::Value> ConstantOf(const duckdb::Expression& expression) const {
    if (!expression.IsFoldable() || (!reads_clock_ && !expression.IsConsistent())) return std::nullopt;
    duckdb::Value value;
    if (!duckdb::ExpressionExecutor::TryEvaluateScalar(context_, expression, value)) return std::nullopt;
    return value;
  }

  std::optional<Value> ValueFor(const Field& column, const duckdb::Expression& expression) const {
    const std::optional<duckdb::Value> value = ConstantOf(expression);
    if (!value || value->IsNull() || !IsComparable(column.type)) return std::nullopt;
    return FromEngineValue(column.type, *value);
  }

  Expression Conjunction(const duckdb::BoundConjunctionExpression& conjunction, bool negate) {
    const bool all = (conjunction.GetExpressionType() == ExpressionType::CONJUNCTION_AND) != negate;
    Expression result = Constant(all);
    for (const auto& child : conjunction.children) {
      result = (all ? And : Or)(std::move(result), Translate(*child, negate));
    }
    return result;
  }

  Expression Comparison(const duckdb::Expression& left, ExpressionType type, const duckdb::Expression& right,
                        bool negate) {
    if (!OpOfComparison(type)) return Unknown();
    const bool is_flipped = ColumnOf(left) == nullptr;
    const Field* column = ColumnOf(is_flipped ? right : left);
    if (column == nullptr) return Unknown();
    std::optional<Value> value = ValueFor(*column, is_flipped ? left : right);
    const std::optional<Op> op = OpOfComparison(is_flipped ? duckdb::FlipComparisonExpression(type) : type);
    if (!value || !op) return Unknown();
    return MakeLeaf(negate ? Negated(*op) : *op, column->id, column->type, {*std::move(value)});
  }

  Expression Operator(const duckdb::BoundOperatorExpression& test, bool negate) {
    const ExpressionType type = test.GetExpressionType();
    if (type == ExpressionType::OPERATOR_NOT) return Translate(*test.children[0], !negate);
    const Field* column = test.children.empty() ? nullptr : ColumnOf(*test.children[0]);
    if (column == nullptr || !IsComparable(column->type)) return Unknown();
    if (type == ExpressionType::OPERATOR_IS_NULL || type == ExpressionType::OPERATOR_IS_NOT_NULL) {
      const bool wants_null = (type == ExpressionType::OPERATOR_IS_NULL) != negate;
      return MakeLeaf(wants_null ? Op::kIsNull : Op::kNotNull, column->id, column->type);
    }
    if (type != ExpressionType::COMPARE_IN && type != ExpressionType::COMPARE_NOT_IN) return Unknown();
    std::vector<Value> values;
    for (size_t at = 1; at < test.children.size(); ++at) {
      std::optional<Value> value = ValueFor(*column, *test.children[at]);
      if (!value) return Unknown();
      values.push_back(*std::move(value));
    }
    const bool wants_in = (type == ExpressionType::COMPARE_IN) != negate;
    return MakeLeaf(wants_in ? Op::kIn : Op::kNotIn, column->id, column->type, std::move(values));
  }

  duckdb::ClientContext& context_;
  const BoundColumns& columns_;
  bool reads_clock_;
  bool is_exact_ = true;
};

}  // namespace

ReadCondition TranslateCondition(duckdb::ClientContext& context, const duckdb::Expression& condition,
                                 const BoundColumns& columns) {
  ConditionTranslator now(context, columns, /*reads_clock=*/true);
  Expression exact = now.Translate(condition, false);
  return {.covering = ConditionTranslator(context, columns, /*reads_clock=*/false).Translate(condition, false),
          .exact = now.is_exact() ? std::optional(std::move(exact)) : std::nullopt};
}

}  // namespace calve
