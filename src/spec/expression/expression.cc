#include "spec/expression.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "base/error.h"
#include "spec/expression/leaf.h"
#include "spec/sql_tokens.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

bool IsJunction(const Expression& expression) { return expression.op == Op::kAnd || expression.op == Op::kOr; }
bool IsConstant(const Expression& expression) { return expression.op == Op::kTrue || expression.op == Op::kFalse; }

// A chain of one operator stays flat, so that its length costs no depth.
Expression Junction(Op op, Expression a, Expression b) {
  const Op neutral = op == Op::kAnd ? Op::kTrue : Op::kFalse;
  if (IsConstant(a)) return a.op == neutral ? std::move(b) : std::move(a);
  if (IsConstant(b)) return b.op == neutral ? std::move(a) : std::move(b);
  Expression joined{.op = op};
  if (a.op == op) {
    joined = std::move(a);
  } else {
    joined.operands.push_back(std::move(a));
  }
  if (b.op == op) {
    std::ranges::move(b.operands, std::back_inserter(joined.operands));
  } else {
    joined.operands.push_back(std::move(b));
  }
  return joined;
}

void CollectFields(const Expression& expression, std::vector<FieldId>& ids) {
  if (!IsJunction(expression) && !IsConstant(expression)) ids.push_back(expression.field_id);
  for (const Expression& operand : expression.operands) CollectFields(operand, ids);
}

std::string StringLiteral(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
  return quoted + '\'';
}

std::string LiteralText(const Type& type, const Value& value) {
  const std::string text = ToText(type, value);
  const bool bare = type.id == TypeId::kBoolean || type.id == TypeId::kInt || type.id == TypeId::kLong ||
                    type.id == TypeId::kDecimal || (IsReal(type) && !text.contains('N') && !text.contains('I'));
  return bare ? text : StringLiteral(text);
}

std::string LikeText(const std::string& prefix) {
  std::string pattern;
  for (const char c : prefix) {
    if (c == '%' || c == '_' || c == '!') pattern += '!';
    pattern += c;
  }
  return StringLiteral(pattern + '%') + (pattern.size() == prefix.size() ? "" : " ESCAPE '!'");
}

std::string LeafText(const Expression& leaf, const Schema& schema) {
  // clang-format off
  static constexpr std::array<std::string_view, 14> kForms = {
      "{} IS NULL", "{} IS NOT NULL", "isnan({})", "NOT isnan({})", "{} < {}", "{} <= {}", "{} > {}", "{} >= {}",
      "{} = {}", "{} <> {}", "{} IN ({})", "{} NOT IN ({})", "{} LIKE {}", "{} NOT LIKE {}"};
  // clang-format on
  std::vector<std::string> path;
  for (const Field* field : schema.PathTo(leaf.field_id)) path.push_back(SqlName(field->name));
  std::vector<std::string> values;
  values.reserve(leaf.values.size());
  const bool like = leaf.op == Op::kStartsWith || leaf.op == Op::kNotStartsWith;
  for (const Value& value : leaf.values) {
    values.push_back(like ? LikeText(std::get<std::string>(value)) : LiteralText(leaf.type, value));
  }
  const std::string_view form = kForms[static_cast<size_t>(leaf.op) - static_cast<size_t>(Op::kIsNull)];
  return Format(fmt::runtime(form), Join(path, "."), Join(values, ", "));
}

}  // namespace

Expression And(Expression a, Expression b) { return Junction(Op::kAnd, std::move(a), std::move(b)); }
Expression Or(Expression a, Expression b) { return Junction(Op::kOr, std::move(a), std::move(b)); }

Expression MakeLeaf(Op op, FieldId id, const Type& type, std::vector<Value> values) {
  if (op == Op::kIn || op == Op::kNotIn) {
    std::ranges::sort(values, [](const Value& a, const Value& b) { return CompareAsSql(a, b) < 0; });
    const auto same = [](const Value& a, const Value& b) { return CompareAsSql(a, b) == 0; };
    values.erase(std::ranges::unique(values, same).begin(), values.end());
    if (values.empty() && op == Op::kIn) return Constant(false);
    if (values.empty()) op = Op::kNotNull;
    if (values.size() == 1) op = op == Op::kIn ? Op::kEqual : Op::kNotEqual;
  }
  return {.op = op, .field_id = id, .type = type, .values = std::move(values)};
}

Op Negated(Op op) {
  using enum Op;
  // clang-format off
  static constexpr std::array kOpposites = {
      kFalse, kTrue, kOr, kAnd,
      kNotNull, kIsNull, kNotNaN, kIsNaN,
      kGreaterOrEqual, kGreater, kLessOrEqual, kLess, kNotEqual, kEqual, kNotIn, kIn, kNotStartsWith, kStartsWith};
  // clang-format on
  return kOpposites[static_cast<size_t>(op)];
}

Expression MapLeaves(const Expression& expression, const std::function<Expression(const Expression&)>& replace) {
  if (IsConstant(expression)) return expression;
  if (!IsJunction(expression)) return replace(expression);
  Expression result = Constant(expression.op == Op::kAnd);
  for (const Expression& operand : expression.operands) {
    result = Junction(expression.op, std::move(result), MapLeaves(operand, replace));
  }
  return result;
}

Expression Complement(const Expression& expression) {
  if (IsJunction(expression)) {
    Expression result = Constant(expression.op == Op::kOr);
    for (const Expression& operand : expression.operands) {
      result = Junction(Negated(expression.op), std::move(result), Complement(operand));
    }
    return result;
  }
  Expression opposite = expression;
  opposite.op = Negated(expression.op);
  if (IsConstant(expression) || expression.op == Op::kIsNull || expression.op == Op::kNotNull) return opposite;
  return Or(std::move(opposite), MakeLeaf(Op::kIsNull, expression.field_id, expression.type));
}

std::strong_ordering CompareAsSql(const Value& a, const Value& b) {
  return std::holds_alternative<double>(a) && a == b ? std::strong_ordering::equal : Compare(a, b);
}

bool IsComparable(const Type& type) { return type.id < TypeId::kUnknown; }

std::string ToString(const Expression& expression, const Schema& schema) {
  if (IsConstant(expression)) return expression.op == Op::kTrue ? "true" : "false";
  if (!IsJunction(expression)) return LeafText(expression, schema);
  std::vector<std::string> parts;
  parts.reserve(expression.operands.size());
  for (const Expression& operand : expression.operands) {
    const std::string text = ToString(operand, schema);
    parts.push_back(IsJunction(operand) ? "(" + text + ")" : text);
  }
  return Join(parts, expression.op == Op::kAnd ? " AND " : " OR ");
}

std::vector<FieldId> FieldsOf(const Expression& expression) {
  std::vector<FieldId> ids;
  CollectFields(expression, ids);
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

}  // namespace calve
