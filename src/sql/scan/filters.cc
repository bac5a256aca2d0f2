#include "sql/scan/filters.h"

#include <duckdb/function/scalar/struct_utils.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/optional_filter.hpp>
#include <span>

#include "spec/expression/leaf.h"
#include "sql/engine/convert/types.h"

namespace calve {
namespace {

using duckdb::ExpressionClass;
using duckdb::ExpressionType;

std::optional<Op> OpOf(ExpressionType comparison) {
  switch (comparison) {
      // clang-format off
    case ExpressionType::COMPARE_IN: return Op::kIn;
    case ExpressionType::COMPARE_NOT_IN: return Op::kNotIn;
    case ExpressionType::OPERATOR_IS_NULL: return Op::kIsNull;
    case ExpressionType::OPERATOR_IS_NOT_NULL: return Op::kNotNull;
    default: return OpOfComparison(comparison);
      // clang-format on
  }
}

Pruning Both(Pruning a, Pruning b) { return {And(std::move(a.filter), std::move(b.filter)), a.is_exact && b.is_exact}; }
Pruning Either(Pruning a, Pruning b) {
  return {Or(std::move(a.filter), std::move(b.filter)), a.is_exact && b.is_exact};
}

// Only a bare column against constants of its own type is taken, so no cast or collation can change the meaning. The
// one exception is the date of a timestamp.
class FilterTranslator {
 public:
  FilterTranslator(const std::vector<const Field*>& columns, bool is_utc) : columns_(&columns), is_utc_(is_utc) {}

  Pruning Translate(const duckdb::Expression& filter) const {
    switch (filter.GetExpressionClass()) {
      case ExpressionClass::BOUND_CONJUNCTION:
        return Conjunction(filter.Cast<duckdb::BoundConjunctionExpression>());
      case ExpressionClass::BOUND_COMPARISON:
        return Comparison(filter.Cast<duckdb::BoundComparisonExpression>());
      case ExpressionClass::BOUND_BETWEEN: {
        const auto& between = filter.Cast<duckdb::BoundBetweenExpression>();
        return Both(
            Test(between.lower_inclusive ? Op::kGreaterOrEqual : Op::kGreater, *between.input, {&between.lower, 1}),
            Test(between.upper_inclusive ? Op::kLessOrEqual : Op::kLess, *between.input, {&between.upper, 1}));
      }
      case ExpressionClass::BOUND_OPERATOR:
        return Operator(filter.Cast<duckdb::BoundOperatorExpression>());
      case ExpressionClass::BOUND_FUNCTION:
        return Function(filter.Cast<duckdb::BoundFunctionExpression>());
      default:
        return Flag(filter, true);
    }
  }

 private:
  using Operands = std::span<const duckdb::unique_ptr<duckdb::Expression>>;

  Pruning Conjunction(const duckdb::BoundConjunctionExpression& conjunction) const {
    const bool is_and = conjunction.GetExpressionType() == ExpressionType::CONJUNCTION_AND;
    Pruning result{Constant(is_and), true};
    for (const auto& child : conjunction.children)
      result = (is_and ? Both : Either)(std::move(result), Translate(*child));
    return result;
  }

  Pruning Comparison(const duckdb::BoundComparisonExpression& comparison) const {
    const ExpressionType type = comparison.GetExpressionType();
    if (!OpOf(type)) return {};
    if (comparison.right->GetExpressionClass() == ExpressionClass::BOUND_CONSTANT) {
      return Test(OpOf(type), *comparison.left, {&comparison.right, 1});
    }
    return Test(OpOf(duckdb::FlipComparisonExpression(type)), *comparison.right, {&comparison.left, 1});
  }

  Pruning Operator(const duckdb::BoundOperatorExpression& operation) const {
    if (operation.children.empty()) return {};
    if (operation.GetExpressionType() == ExpressionType::OPERATOR_NOT) return Flag(*operation.children[0], false);
    return Test(OpOf(operation.GetExpressionType()), *operation.children[0], Operands(operation.children).subspan(1));
  }

  Pruning Function(const duckdb::BoundFunctionExpression& call) const {
    const std::string& name = call.function.name;
    if (name == "prefix" || name == "starts_with" || name == "^@") {
      return Test(Op::kStartsWith, *call.children[0], {&call.children[1], 1});
    }
    return name == "isnan" ? Test(Op::kIsNaN, *call.children[0], {}) : Flag(call, true);
  }

  Pruning Flag(const duckdb::Expression& column, bool value) const {
    const Field* field = ColumnOf(column);
    if (field == nullptr || field->type.id != TypeId::kBoolean) return {};
    return {MakeLeaf(Op::kEqual, field->id, field->type, {value}), true};
  }

  Pruning Test(std::optional<Op> op, const duckdb::Expression& column, Operands constants) const {
    const Field* dated = TimestampUnderDate(column);
    const Field* field = dated != nullptr ? dated : ColumnOf(column);
    if (!op || field == nullptr || !IsComparable(field->type)) return {};
    const Type type = dated != nullptr ? Primitive(TypeId::kDate) : field->type;
    std::vector<Value> values;
    for (const auto& constant : constants) {
      if (constant->GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) return {};
      std::optional<Value> value = FromEngineValue(type, constant->Cast<duckdb::BoundConstantExpression>().value);
      if (!value || IsNull(*value) || IsNaN(*value)) return {};
      values.push_back(*std::move(value));
    }
    if (dated != nullptr) return {.filter = AroundDays(*op, *dated, values)};
    return {MakeLeaf(*op, field->id, field->type, std::move(values)), true};
  }

  // The column in CAST(column AS DATE).
  const Field* TimestampUnderDate(const duckdb::Expression& expression) const {
    const bool is_cast = expression.GetExpressionClass() == ExpressionClass::BOUND_CAST;
    if (!is_cast || expression.return_type.id() != duckdb::LogicalTypeId::DATE) return nullptr;
    const Field* field = ColumnOf(*expression.Cast<duckdb::BoundCastExpression>().child);
    const bool is_moment =
        field != nullptr && (field->type.id == TypeId::kTimestamp || field->type.id == TypeId::kTimestampTz);
    return is_moment ? field : nullptr;
  }

  // Passes each moment whose date may pass. No zone is a whole day from UTC.
  Expression AroundDays(Op op, const Field& moments, const std::vector<Value>& days) const {
    const int64_t slack = moments.type.id == TypeId::kTimestampTz && !is_utc_ ? 1 : 0;
    const auto against = [&](Op test, int64_t day) {
      int64_t micros = 0;
      if (__builtin_mul_overflow(day, duckdb::Interval::MICROS_PER_DAY, &micros)) return Expression();
      return MakeLeaf(test, moments.id, moments.type, {micros});
    };
    const bool is_equality = op == Op::kEqual || op == Op::kIn;
    Expression any = Constant(days.empty());
    for (const Value& value : days) {
      const int64_t day = std::get<int64_t>(value);
      Expression around;
      if (is_equality || op == Op::kGreater || op == Op::kGreaterOrEqual) {
        around = against(Op::kGreaterOrEqual, day + (op == Op::kGreater ? 1 : 0) - slack);
      }
      if (is_equality || op == Op::kLess || op == Op::kLessOrEqual) {
        around = And(std::move(around), against(Op::kLess, day + (op == Op::kLess ? 0 : 1) + slack));
      }
      any = Or(std::move(any), std::move(around));
    }
    return any;
  }

  const Field* ColumnOf(const duckdb::Expression& expression) const {
    if (expression.GetExpressionClass() == ExpressionClass::BOUND_COLUMN_REF) {
      const auto& column = expression.Cast<duckdb::BoundColumnRefExpression>();
      const bool is_ours = column.depth == 0 && column.binding.column_index < columns_->size();
      return is_ours ? (*columns_)[column.binding.column_index] : nullptr;
    }
    if (expression.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return nullptr;
    const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
    if (call.function.name != "struct_extract" && call.function.name != "struct_extract_at") return nullptr;
    const Field* parent = ColumnOf(*call.children[0]);
    if (parent == nullptr || parent->type.id != TypeId::kStruct) return nullptr;
    const size_t index = call.bind_info->Cast<duckdb::StructExtractBindData>().index;
    return index < parent->type.fields.size() ? &parent->type.fields[index] : nullptr;
  }

  const std::vector<const Field*>* columns_;
  bool is_utc_;
};

}  // namespace

std::optional<Op> OpOfComparison(duckdb::ExpressionType type) {
  // clang-format off
  switch (type) {
    case ExpressionType::COMPARE_EQUAL: return Op::kEqual;
    case ExpressionType::COMPARE_NOTEQUAL: return Op::kNotEqual;
    case ExpressionType::COMPARE_LESSTHAN: return Op::kLess;
    case ExpressionType::COMPARE_LESSTHANOREQUALTO: return Op::kLessOrEqual;
    case ExpressionType::COMPARE_GREATERTHAN: return Op::kGreater;
    case ExpressionType::COMPARE_GREATERTHANOREQUALTO: return Op::kGreaterOrEqual;
    default: return std::nullopt;
  }
  // clang-format on
}

Pruning PruningFor(const duckdb::Expression& filter, const std::vector<const Field*>& columns, bool is_utc) {
  return FilterTranslator(columns, is_utc).Translate(filter);
}

Expression PruningFor(const duckdb::TableFilter& filter, const Field& column) {
  const duckdb::BoundColumnRefExpression reference(ToEngineType(column.type), {0, 0});
  return PruningFor(*filter.ToExpression(reference), {&column}, /*is_utc=*/false).filter;
}

bool Tightens(const duckdb::TableFilter& filter) {
  using enum duckdb::TableFilterType;
  if (filter.filter_type == OPTIONAL_FILTER) return Tightens(*filter.Cast<duckdb::OptionalFilter>().child_filter);
  if (filter.filter_type == CONJUNCTION_AND || filter.filter_type == CONJUNCTION_OR) {
    return std::ranges::any_of(static_cast<const duckdb::ConjunctionFilter&>(filter).child_filters,
                               [](const auto& child) { return Tightens(*child); });
  }
  return filter.filter_type == DYNAMIC_FILTER;
}

}  // namespace calve
