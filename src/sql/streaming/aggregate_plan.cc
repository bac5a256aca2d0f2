#include "sql/streaming/aggregate_plan.h"

#include <algorithm>
#include <array>
#include <duckdb/parser/parser.hpp>
#include <ranges>
#include <set>

#include "base/error.h"
#include "sql/engine/convert/types.h"
#include "sql/streaming/aggregate_shape.h"
#include "sql/streaming/query_tree.h"
#include "table/rows/keyed_rows.h"

namespace calve {
namespace {

using duckdb::LogicalTypeId;

// Whether a column gives back every value of that type which it takes.
bool HoldsExactly(const Type& column, const duckdb::LogicalType& type) {
  if (ToEngineType(column) == type) return true;
  if (type.IsIntegral())
    return column.id == TypeId::kInt || column.id == TypeId::kLong || column.id == TypeId::kDecimal;
  if (type.id() == LogicalTypeId::FLOAT) return column.id == TypeId::kDouble;
  return type.id() == LogicalTypeId::DECIMAL && column.id == TypeId::kDecimal &&
         column.scale >= duckdb::DecimalType::GetScale(type);
}

// A sum of integers may pass 64 bits long before its average does.
Type StateTypeOf(const duckdb::LogicalType& type) {
  return type.id() == LogicalTypeId::HUGEINT ? DecimalType(38, 0) : FromEngineType(type);
}

// Whether a constant in such a column may tell one job's rows from another's.
bool MayLabelRows(const Type& column) {
  return std::ranges::contains(
      std::array{TypeId::kString, TypeId::kInt, TypeId::kLong, TypeId::kBoolean, TypeId::kDate}, column.id);
}

class AggregatePlanner {
 public:
  AggregatePlanner(BatchQuery& engine, const StreamReading& reading, const Sink& sink, StreamPlan& plan)
      : engine_(engine), source_(reading.source), sink_(sink), plan_(plan), tree_(ParseQueryTree(reading.sql)) {}

  void Plan(const BoundQuery& query) {
    if (select().select_list.size() != sink_.columns.size()) RefuseQuery("an aggregate must name each of its columns");
    plan_.is_aggregate = plan_.needs_old_rows = true;
    shape_.has_groups = !query.aggregate()->groups.empty();
    FindResults(query);
    PlanRemovals(query);
    const std::string deltas = DeltaQuery();
    const BoundQuery bound(engine_.connection(), deltas, source_);
    TakeTypes(bound);
    ChooseKey(bound);
    PlaceSlots();
    if (!plan_.missing_columns.empty()) return;

    DescribeDeltas();
    plan_.additions = SelectDeltas(deltas, false);
    if (shape_.takes_removals) plan_.removals = SelectDeltas(deltas, true);
    plan_.merge = MergeQuery(shape_, sink_.schema, std::nullopt);
    if (shape_.takes_removals && HasExtremes()) plan_.merge_afresh = MergeQuery(shape_, sink_.schema, plan_.additions);
  }

 private:
  duckdb::SelectNode& select() const { return tree_->node->Cast<duckdb::SelectNode>(); }
  const Field& FieldOf(size_t item) const { return sink_.schema.fields[sink_.columns[item]]; }
  bool HasExtremes() const { return std::ranges::any_of(shape_.state.slots(), &GroupSlot::is_extreme); }

  void FindResults(const BoundQuery& query) {
    GroupState& state = shape_.state;
    std::vector<size_t> derived;
    for (size_t item = 0; item < sink_.columns.size(); ++item) {
      const duckdb::ParsedExpression& expression = *select().select_list[item];
      std::optional<GroupSlot> slot = GroupState::SlotFor(expression);
      if (slot && !state.Find(slot->kind, *slot) && HoldsExactly(FieldOf(item).type, query.types()[item])) {
        slot->column = sink_.columns[item];
        slot->is_result = true;
        slot->first_user = FieldOf(item).name;
        state.Need(*std::move(slot));
      } else {
        (GroupState::HasAggregate(expression) ? derived : plain_items_).push_back(item);
      }
    }
    const auto is_unseen = [&](size_t at) {
      return !state.slots()[at].is_result && state.slots()[at].kind != GroupSlot::Kind::kNulls;
    };
    for (const size_t item : derived) {
      const duckdb::ParsedExpression& expression = *select().select_list[item];
      AggregateShape::Result& result = shape_.results.emplace_back(sink_.columns[item]);
      result.formula = state.Result(expression, FieldOf(item).name, "_calve_s");
      if (std::ranges::any_of(state.used(), is_unseen) && query.IsConsistent(item)) {
        result.old_formula = state.Result(expression, FieldOf(item).name, "_calve_p");
      }
    }
  }

  void PlanRemovals(const BoundQuery& query) {
    if (source_.changelog == Changelog::kNever) return;
    plan_.why_no_removals = query.WhyNotRepeatable();
    if (HasExtremes() && !source_.feed) {
      plan_.why_no_removals =
          "a MIN or MAX that is taken away cannot be found again. Load the changes into a keyed table, and stream that";
    }
    shape_.takes_removals = plan_.why_no_removals.empty();
    if (!shape_.takes_removals) return;
    shape_.state.Need({});
    for (const GroupSlot& slot : std::vector(shape_.state.slots())) {
      if (slot.kind == GroupSlot::Kind::kSum) shape_.state.CountOfValues(slot, "");
    }
  }

  // The query itself, with its GROUP BY as it is. Null takes the place of each result; carried parts and slots follow.
  std::string DeltaQuery() const {
    const QueryTree tree = CopyTree(*tree_);
    auto& items = tree->node->Cast<duckdb::SelectNode>().select_list;
    const auto parse = [](const std::string& text) { return std::move(duckdb::Parser::ParseExpressionList(text)[0]); };
    for (size_t item = 0; item < items.size(); ++item) {
      if (!std::ranges::contains(plain_items_, item)) items[item] = parse("NULL");
    }
    for (const std::string& part : shape_.state.carried()) items.push_back(parse(part));
    for (const GroupSlot& slot : shape_.state.slots()) items.push_back(parse(slot.Formula()));
    return tree->ToString();
  }

  void TakeTypes(const BoundQuery& deltas) {
    const size_t first_slot = sink_.columns.size() + shape_.state.carried().size();
    for (size_t at = 0; at < first_slot; ++at) {
      if (deltas.aggregate() == nullptr || deltas.UsesAggregates(at)) RefuseQuery("a macro in it hides an aggregate");
      if (at >= sink_.columns.size()) shape_.carried_types.push_back(deltas.types()[at]);
    }
    for (auto&& [at, slot] : std::views::enumerate(shape_.state.slots())) {
      slot.type = deltas.types()[first_slot + at];
      if (slot.kind == GroupSlot::Kind::kSum && !slot.type.IsNumeric()) RefuseQuery("it sums what is no number");
    }
  }

  // Each group must have a row of its own.
  void ChooseKey(const BoundQuery& deltas) {
    const auto groups = std::views::iota(size_t{0}, deltas.aggregate()->groups.size());
    const bool has_own_key = !plan_.key.empty();
    for (const size_t item : plain_items_) {
      const auto is_told = [&](size_t group) { return deltas.TellsGroup(item, group); };
      const bool is_label = deltas.IsConstant(item) && MayLabelRows(FieldOf(item).type);
      if (!has_own_key && (is_label || std::ranges::any_of(groups, is_told))) plan_.key.push_back(FieldOf(item).id);
      const bool is_key = std::ranges::contains(plan_.key, FieldOf(item).id) && deltas.IsConsistent(item);
      (is_key ? key_items_ : grouped_items_).push_back(item);
      (is_key ? shape_.key : shape_.grouped).push_back(sink_.columns[item]);
    }
    if (key_items_.size() != plan_.key.size()) {
      RefuseQuery(Format("the key of {} has a column that does not follow from the GROUP BY", sink_.label));
    }
    for (const size_t group : groups) {
      if (std::ranges::any_of(key_items_, [&](size_t item) { return deltas.TellsGroup(item, group); })) continue;
      RefuseQuery(Format("it groups by {}, which is not a column of {}{}",
                         deltas.aggregate()->groups[group]->ToString(), has_own_key ? "the key of " : "", sink_.label));
    }
    if (plan_.key.empty()) {
      RefuseQuery(Format("with no GROUP BY, {} needs a key column that is given a constant", sink_.label));
    }
    try {
      plan_.key = ResolveKey(sink_.schema, plan_.key);
    } catch (const Error& error) {
      RefuseQuery(error.what());
    }
  }

  void PlaceSlots() {
    std::set<std::string> names;
    for (GroupSlot& slot : shape_.state.slots()) {
      if (slot.is_result) continue;
      std::string name =
          slot.kind == GroupSlot::Kind::kRows ? "_calve_rows" : Format("_calve_{}_{}", slot.word(), slot.first_user);
      if (!names.insert(name).second) names.insert(name += Format("_{}", names.size()));
      const auto field = std::ranges::find(sink_.schema.fields, name, &Field::name);
      if (field == sink_.schema.fields.end()) {
        plan_.missing_columns.push_back(
            {.name = name, .type = StateTypeOf(slot.type), .doc = "State of a streaming aggregate: " + slot.Formula()});
      } else if (field->type.is_nested() || field->type == StateTypeOf(slot.type) ||
                 HoldsExactly(field->type, slot.type)) {
        slot.column = field - sink_.schema.fields.begin();
      } else {
        RefuseQuery(Format("the column {} of {} is no {}", name, sink_.label, ToString(StateTypeOf(slot.type))));
      }
    }
  }

  void DescribeDeltas() {
    std::vector<Field> rest;
    const auto add = [&](Type type) {
      rest.push_back({.name = Format("_calve_{}", rest.size()), .type = std::move(type)});
    };
    for (const size_t item : grouped_items_) add(FieldOf(item).type);
    for (const duckdb::LogicalType& type : shape_.carried_types) add(StateTypeOf(type));
    for (int pass = 0; pass < 2; ++pass) {
      for (const GroupSlot& slot : shape_.state.slots()) add(StateTypeOf(slot.type));
    }
    AssignFreshIds(rest, sink_.schema.HighestFieldId());
    for (const size_t item : key_items_) plan_.delta_schema.fields.push_back(FieldOf(item));
    plan_.delta_schema.fields.append_range(rest);
  }

  std::string SelectDeltas(const std::string& deltas, bool of_removals) const {
    std::vector<std::string> items;
    for (const auto* list : {&key_items_, &grouped_items_}) {
      for (const size_t item : *list) items.push_back(Format("c{}", item));
    }
    size_t next = sink_.columns.size();
    for (size_t part = 0; part < shape_.carried_types.size(); ++part) items.push_back(Format("c{}", next++));
    std::vector<std::string> gone;
    for (const GroupSlot& slot : shape_.state.slots()) {
      const std::string value = Format("c{}", next++);
      gone.push_back(of_removals && (slot.is_extreme() || slot.is_inexact()) ? value : "NULL");
      if (!of_removals || slot.is_extreme()) {
        items.push_back(of_removals ? "NULL" : value);
      } else if (slot.is_inexact()) {
        items.push_back(Format("if(NOT isfinite({0}), error('a sum cannot lose the value ' || {0}), -{0})", value));
      } else {
        items.push_back("-" + value);
      }
    }
    items.append_range(gone);
    return Format("SELECT {} FROM ({}) AS q({})", Join(items, ", "), deltas, NumberedNames("c", next));
  }

  BatchQuery& engine_;
  const StreamSource& source_;
  const Sink& sink_;
  StreamPlan& plan_;
  QueryTree tree_;
  AggregateShape shape_;

  // Of the select list: those with no aggregate, which are the key's and the others.
  std::vector<size_t> plain_items_;
  std::vector<size_t> key_items_;
  std::vector<size_t> grouped_items_;
};

}  // namespace

void PlanAggregate(BatchQuery& engine, const StreamReading& reading, const BoundQuery& query, const Sink& sink,
                   StreamPlan& plan) {
  AggregatePlanner(engine, reading, sink, plan).Plan(query);
}

}  // namespace calve
