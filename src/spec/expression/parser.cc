#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "spec/expression/leaf.h"
#include "spec/expression/literal.h"
#include "spec/sql_tokens.h"

namespace calve {
namespace {

struct ComparisonSign {
  std::string_view spelling;
  Op op;
  Op mirrored;
};

constexpr std::array<ComparisonSign, 7> kComparisonSigns = {{{"=", Op::kEqual, Op::kEqual},
                                                             {"<>", Op::kNotEqual, Op::kNotEqual},
                                                             {"!=", Op::kNotEqual, Op::kNotEqual},
                                                             {"<", Op::kLess, Op::kGreater},
                                                             {"<=", Op::kLessOrEqual, Op::kGreaterOrEqual},
                                                             {">", Op::kGreater, Op::kLess},
                                                             {">=", Op::kGreaterOrEqual, Op::kLessOrEqual}}};

constexpr std::array<std::pair<std::string_view, Literal::Kind>, 9> kLiteralPrefixes = {
    {{"DATE", Literal::Kind::kInstant},
     {"TIMESTAMP", Literal::Kind::kInstant},
     {"TIMESTAMPTZ", Literal::Kind::kInstant},
     {"TIMESTAMP_NS", Literal::Kind::kInstant},
     {"TIMESTAMPTZ_NS", Literal::Kind::kInstant},
     {"TIME", Literal::Kind::kTime},
     {"DECIMAL", Literal::Kind::kNumber},
     {"UUID", Literal::Kind::kUuid},
     {"X", Literal::Kind::kBytes}}};

// Each rule takes `negate`, which says that an odd number of NOTs stands over it.
class PredicateParser {
 public:
  PredicateParser(std::string_view text, const Schema& schema) : tokens_(text), schema_(&schema) {}

  Expression Parse() {
    Expression expression = Disjunction(false, 0);
    tokens_.ExpectEnd();
    return expression;
  }

 private:
  // A column, or else a literal.
  struct Operand {
    const SqlToken* token = nullptr;
    const Field* column = nullptr;
    Literal literal;
  };

  static Expression Both(bool negate, Expression a, Expression b) {
    return negate ? Or(std::move(a), std::move(b)) : And(std::move(a), std::move(b));
  }

  Expression Disjunction(bool negate, int depth) {
    tokens_.CheckDepth(depth);
    Expression result = Conjunction(negate, depth);
    while (tokens_.TakeIf("OR")) result = Both(!negate, std::move(result), Conjunction(negate, depth));
    return result;
  }

  Expression Conjunction(bool negate, int depth) {
    Expression result = Factor(negate, depth);
    while (tokens_.TakeIf("AND")) result = Both(negate, std::move(result), Factor(negate, depth));
    return result;
  }

  Expression Factor(bool negate, int depth) {
    while (tokens_.TakeIf("NOT")) negate = !negate;
    if (tokens_.TakeIf("(")) {
      Expression inner = Disjunction(negate, depth + 1);
      tokens_.Expect(")");
      return inner;
    }
    if (tokens_.Peek().kind == SqlToken::Kind::kWord && tokens_.Peek(1).Is("(")) return Function(negate);
    return Test(TakeOperand(), negate);
  }

  Expression Function(bool negate) {
    const SqlToken& name = tokens_.Take();
    if (!name.Is("ISNAN")) tokens_.FailAt(name, "the only function that a filter takes is isnan");
    tokens_.Expect("(");
    const Operand operand = TakeOperand();
    tokens_.Expect(")");
    const Field& column = ColumnOf(operand);
    if (!IsReal(column.type)) RefuseColumn(operand, "isnan takes a float or double");
    return MakeLeaf(negate ? Op::kNotNaN : Op::kIsNaN, column.id, column.type);
  }

  Expression Test(const Operand& left, bool negate) {
    for (const ComparisonSign& sign : kComparisonSigns) {
      if (!tokens_.TakeIf(sign.spelling)) continue;
      const Operand right = TakeOperand();
      return right.column == nullptr ? Comparison(left, sign.op, right, negate)
                                     : Comparison(right, sign.mirrored, left, negate);
    }
    if (tokens_.TakeIf("IS")) return Is(left, negate);
    const bool has_not = tokens_.TakeIf("NOT");
    if (tokens_.TakeIf("IN")) return In(left, negate != has_not);
    if (tokens_.TakeIf("LIKE")) return Like(left, negate != has_not);
    if (tokens_.TakeIf("BETWEEN")) {
      Expression low = Comparison(left, Op::kGreaterOrEqual, TakeOperand(), negate != has_not);
      tokens_.Expect("AND");
      return Both(negate != has_not, std::move(low),
                  Comparison(left, Op::kLessOrEqual, TakeOperand(), negate != has_not));
    }
    if (has_not) tokens_.FailAt(tokens_.Peek(), "expected IN, LIKE or BETWEEN");
    if (left.column != nullptr && left.column->type.id == TypeId::kBoolean) {
      return MakeLeaf(Op::kEqual, left.column->id, left.column->type, {!negate});
    }
    if (IsNullLiteral(left)) return Constant(false);
    if (left.literal.kind == Literal::Kind::kBoolean) return Constant(left.token->Is("TRUE") != negate);
    tokens_.FailAt(tokens_.Peek(), "expected a comparison, IS, IN, BETWEEN or LIKE");
  }

  Expression Comparison(const Operand& left, Op op, const Operand& right, bool negate) const {
    if (negate) op = Negated(op);
    if (IsNullLiteral(left) || IsNullLiteral(right)) return Constant(false);
    if (left.column == nullptr && right.column == nullptr) return Constant(LiteralsCompare(left, op, right));
    const Field& column = ColumnOf(left);
    if (column.type.id == TypeId::kUnknown) return Constant(false);
    return CompareWith(op, column, Place(left, right));
  }

  // For the `1 = 1` that programs start a filter with.
  bool LiteralsCompare(const Operand& left, Op op, const Operand& right) const {
    const Field whole{.type = DecimalType(kMaxDecimalPrecision, 0)};
    const auto a = PlaceLiteral(left.literal, whole.type);
    const auto b = PlaceLiteral(right.literal, whole.type);
    if (left.literal.kind != Literal::Kind::kNumber || !a || !b || !a->exact) RefuseLiteral(left);
    return MayMatch(CompareWith(op, whole, *b), [&](FieldId, const Type&) {
      return ColumnRange{.lower = a->floor, .upper = a->floor, .may_have_null = false};
    });
  }

  Expression Is(const Operand& left, bool negate) {
    if (tokens_.TakeIf("NOT")) negate = !negate;
    if (tokens_.TakeIf("NULL")) {
      if (left.column == nullptr) return Constant(IsNullLiteral(left) != negate);
      return MakeLeaf(negate ? Op::kNotNull : Op::kIsNull, left.column->id, left.column->type);
    }
    if (!tokens_.Peek().Is("TRUE") && !tokens_.Peek().Is("FALSE")) {
      tokens_.FailAt(tokens_.Peek(), "expected NULL, TRUE or FALSE");
    }
    const Expression equal = Comparison(left, Op::kEqual, TakeOperand(), false);
    return negate ? Complement(equal) : equal;
  }

  Expression In(const Operand& left, bool negate) {
    const Field& column = ColumnOf(left);
    std::vector<Value> values;
    bool has_null = column.type.id == TypeId::kUnknown;
    tokens_.Expect("(");
    do {
      const Operand item = TakeOperand();
      if (IsNullLiteral(item) || column.type.id == TypeId::kUnknown) {
        has_null = true;
      } else if (LiteralPlace place = Place(left, item); place.exact) {
        values.push_back(std::move(place.floor));
      }
    } while (tokens_.TakeIf(","));
    tokens_.Expect(")");
    if (negate && has_null) return Constant(false);
    return MakeLeaf(negate ? Op::kNotIn : Op::kIn, column.id, column.type, std::move(values));
  }

  Expression Like(const Operand& left, bool negate) {
    const Field& column = ColumnOf(left);
    if (column.type.id != TypeId::kString) RefuseColumn(left, "LIKE takes a string");
    if (tokens_.TakeIf("NULL")) return Constant(false);
    const SqlToken& token = tokens_.Peek();
    const std::string pattern = tokens_.TakeString("a pattern");
    const std::string escape = tokens_.TakeIf("ESCAPE") ? tokens_.TakeString("a character") : "";
    if (escape.size() > 1) tokens_.FailAt(token, "ESCAPE takes one ASCII character");
    std::string prefix;
    Op op = Op::kEqual;
    for (size_t at = 0; at < pattern.size(); ++at) {
      const bool escaped = escape.starts_with(pattern[at]) && at + 1 < pattern.size();
      if (!escaped && pattern[at] == '%') {
        op = Op::kStartsWith;
      } else if (op == Op::kStartsWith || (!escaped && pattern[at] == '_')) {
        tokens_.FailAt(token, "LIKE takes only patterns of the form 'prefix%' (for a plain _ or %, use ESCAPE)");
      } else {
        prefix += pattern[escaped ? ++at : at];
      }
    }
    return MakeLeaf(negate ? Negated(op) : op, column.id, column.type, {std::move(prefix)});
  }

  Operand TakeOperand() {
    const SqlToken& token = tokens_.Peek();
    if (std::optional<Literal> literal = TakeLiteral()) return {.token = &token, .literal = std::move(*literal)};
    std::string path = tokens_.TakeName("a column or a value");
    const Field* exact = FindChild(schema_->fields, path);
    while (tokens_.TakeIf(".")) {
      const std::string name = tokens_.TakeName("a field name");
      if (exact != nullptr) exact = FindChild(exact->type.fields, name);
      path += "." + name;
    }
    const Field* column = exact != nullptr ? exact : schema_->FindField(path);
    if (column == nullptr) {
      tokens_.FailAt(token, Format("there is no column {} (a string stands in single quotes)", Quote(path)));
    }
    for (const Field* parent : schema_->PathTo(column->id)) {
      if (parent != column && parent->type.id != TypeId::kStruct) {
        tokens_.FailAt(token, "a filter cannot look inside a list or map");
      }
    }
    return {.token = &token, .column = column};
  }

  std::optional<Literal> TakeLiteral() {
    using enum Literal::Kind;
    const SqlToken& token = tokens_.Peek();
    if (tokens_.TakeIf("NULL")) return Literal();
    if (token.Is("TRUE") || token.Is("FALSE")) return Literal{.kind = kBoolean, .text = tokens_.Take().text};
    if (token.kind == SqlToken::Kind::kString) return Literal{.kind = kString, .text = tokens_.Take().text};
    for (const auto& [prefix, kind] : kLiteralPrefixes) {
      if (tokens_.Peek(1).kind == SqlToken::Kind::kString && tokens_.TakeIf(prefix)) {
        return Literal{.kind = kind, .text = tokens_.Take().text};
      }
    }
    std::string number = token.Is("-") || token.Is("+") ? tokens_.Take().text : "";
    if (tokens_.TakeIf(".")) number += '.';
    if (tokens_.Peek().kind == SqlToken::Kind::kNumber) {
      return Literal{.kind = kNumber, .text = number + tokens_.Take().text};
    }
    if (!number.empty()) tokens_.FailAt(tokens_.Peek(), "expected a number");
    return std::nullopt;
  }

  static const Field* FindChild(const std::vector<Field>& fields, const std::string& name) {
    const auto found = std::ranges::find(fields, name, &Field::name);
    return found == fields.end() ? nullptr : &*found;
  }

  static bool IsNullLiteral(const Operand& operand) {
    return operand.column == nullptr && operand.literal.kind == Literal::Kind::kNull;
  }

  LiteralPlace Place(const Operand& column, const Operand& value) const {
    if (value.column != nullptr) tokens_.FailAt(*value.token, "a column is compared with a value, not another column");
    const Type& type = column.column->type;
    if (!IsComparable(type)) RefuseColumn(column, "only IS NULL and IS NOT NULL apply");
    std::optional<LiteralPlace> place = PlaceLiteral(value.literal, type);
    if (!place) {
      tokens_.FailAt(*value.token, Format("expected a value of type {} for column {}", ToString(type),
                                          Quote(schema_->NameOf(column.column->id))));
    }
    return std::move(*place);
  }

  const Field& ColumnOf(const Operand& operand) const {
    if (operand.column == nullptr) RefuseLiteral(operand);
    return *operand.column;
  }

  [[noreturn]] void RefuseLiteral(const Operand& operand) const { tokens_.FailAt(*operand.token, "expected a column"); }

  [[noreturn]] void RefuseColumn(const Operand& operand, std::string_view rule) const {
    tokens_.FailAt(*operand.token, Format("{}: the column has type {}", rule, ToString(operand.column->type.id)));
  }

  SqlTokens tokens_;
  const Schema* schema_;
};

}  // namespace

Expression ParsePredicate(std::string_view text, const Schema& schema) { return PredicateParser(text, schema).Parse(); }

}  // namespace calve
