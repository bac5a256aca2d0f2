#include "sql/streaming/group_state.h"

#include <algorithm>
#include <array>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/parser.hpp>
#include <map>
#include <utility>

#include "base/text.h"
#include "sql/streaming/bound_query.h"

namespace calve {
namespace {

using duckdb::ParsedExpression;
using SlotKind = GroupSlot::Kind;

// AVG counts as a sum here.
std::optional<GroupSlot> SlotUnder(const ParsedExpression& expression) {
  static const std::map<std::string, SlotKind> kKinds = {
      {"count_star", SlotKind::kCount}, {"count", SlotKind::kCount}, {"sum", SlotKind::kSum}, {"avg", SlotKind::kSum},
      {"mean", SlotKind::kSum},         {"min", SlotKind::kMin},     {"max", SlotKind::kMax}};
  if (expression.GetExpressionClass() != duckdb::ExpressionClass::FUNCTION) return std::nullopt;
  const auto& call = expression.Cast<duckdb::FunctionExpression>();
  const auto kind = kKinds.find(ToLower(call.function_name));
  if (kind == kKinds.end()) return std::nullopt;
  if (!call.schema.empty()) RefuseQuery(Format("an aggregate must be written as {}(value)", ToUpper(kind->first)));
  GroupSlot slot{.kind = kind->second, .argument = call.children.empty() ? "1" : call.children.front()->ToString()};
  if (call.filter) slot.filter = Format(" FILTER (WHERE {})", call.filter->ToString());
  if (slot.kind == SlotKind::kCount && slot.argument == "1" && !call.filter) return GroupSlot();
  return slot;
}

bool IsAverage(const ParsedExpression& call) {
  const std::string name = ToLower(call.Cast<duckdb::FunctionExpression>().function_name);
  return name == "avg" || name == "mean";
}

bool AnyPart(const ParsedExpression& expression, const std::function<bool(const ParsedExpression&)>& test) {
  bool found = test(expression);
  duckdb::ParsedExpressionIterator::EnumerateChildren(
      expression, [&](const ParsedExpression& child) { found = found || AnyPart(child, test); });
  return found;
}

}  // namespace

std::string_view GroupSlot::word() const {
  constexpr std::array<std::string_view, 6> kWords = {"rows", "count", "nulls", "sum", "min", "max"};
  return kWords.at(std::to_underlying(kind));
}

std::string GroupSlot::Formula() const {
  if (kind == Kind::kRows) return "count(*)";
  if (kind == Kind::kNulls) return Format("count(*) - count({}){}", argument, filter);
  return Format("{}({}){}", word(), argument, filter);
}

std::optional<GroupSlot> GroupState::SlotFor(const ParsedExpression& call) {
  std::optional<GroupSlot> slot = SlotUnder(call);
  return slot && !IsAverage(call) ? slot : std::nullopt;
}

bool GroupState::HasAggregate(const ParsedExpression& expression) {
  return AnyPart(expression, [](const ParsedExpression& part) { return SlotUnder(part).has_value(); });
}

std::optional<size_t> GroupState::Find(SlotKind kind, const GroupSlot& like) const {
  for (size_t at = 0; at < slots_.size(); ++at) {
    const GroupSlot& slot = slots_[at];
    const bool is_alike = kind == SlotKind::kRows || (slot.argument == like.argument && slot.filter == like.filter);
    if (slot.kind == kind && is_alike) return at;
  }
  return std::nullopt;
}

size_t GroupState::Need(GroupSlot slot) {
  const std::optional<size_t> found = Find(slot.kind, slot);
  if (!found) slots_.push_back(std::move(slot));
  return used_.emplace_back(found.value_or(slots_.size() - 1));
}

std::string GroupState::CountOfValues(const GroupSlot& like, std::string_view prefix) {
  if (const std::optional<size_t> count = Find(SlotKind::kCount, like)) return Format("{}{}", prefix, *count);
  GroupSlot nulls{
      .kind = SlotKind::kNulls, .argument = like.argument, .filter = like.filter, .first_user = like.first_user};
  const size_t rows = Need({});
  return Format("({0}{1} - {0}{2})", prefix, rows, Need(std::move(nulls)));
}

std::string GroupState::Result(const ParsedExpression& expression, const std::string& user, std::string_view prefix) {
  used_.clear();
  duckdb::unique_ptr<ParsedExpression> copy = expression.Copy();
  Rewrite(copy, user, prefix);
  return copy->ToString();
}

void GroupState::Rewrite(duckdb::unique_ptr<ParsedExpression>& expression, const std::string& user,
                         std::string_view prefix) {
  std::string formula;
  if (std::optional<GroupSlot> slot = SlotUnder(*expression)) {
    slot->first_user = user;
    formula = slot->kind == SlotKind::kCount ? CountOfValues(*slot, prefix) : Format("{}{}", prefix, Need(*slot));
    if (IsAverage(*expression)) formula = Format("CAST({} AS DOUBLE) / {}", formula, CountOfValues(*slot, prefix));
  } else if (HasAggregate(*expression)) {
    duckdb::ParsedExpressionIterator::EnumerateChildren(
        *expression, [&](duckdb::unique_ptr<ParsedExpression>& child) { Rewrite(child, user, prefix); });
    return;
  } else if (AnyPart(*expression, [](const auto& part) {
               return part.GetExpressionClass() == duckdb::ExpressionClass::COLUMN_REF;
             })) {
    const std::string text = expression->ToString();
    if (!std::ranges::contains(carried_, text)) carried_.push_back(text);
    formula = Format("_calve_g{}", std::ranges::find(carried_, text) - carried_.begin());
  } else {
    return;
  }
  const std::string alias = expression->GetAlias();  // Names a field of a struct.
  expression = std::move(duckdb::Parser::ParseExpressionList(formula).front());
  expression->SetAlias(alias);
}

}  // namespace calve
