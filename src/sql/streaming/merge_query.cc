// In the query, dN is a column of the summed deltas, oN one of the old row, and fN one of what is found afresh.
#include <functional>

#include "sql/streaming/aggregate_shape.h"
#include "sql/text/syntax.h"

namespace calve {
namespace {

using MergedKind = GroupSlot::Kind;

constexpr std::string_view kOldSlot = "_calve_p";
constexpr std::string_view kNewSlot = "_calve_s";

std::string As(std::string_view formula, const duckdb::LogicalType& type) {
  return Format("CAST({} AS {})", formula, type.ToString());
}

std::string AnyOf(const std::vector<std::string>& conditions) {
  return conditions.empty() ? "false" : Format("coalesce({}, false)", Join(conditions, " OR "));
}

// `other` names a column of the other side by its place in the key.
std::string SameKey(const AggregateShape& shape, const std::function<std::string(size_t)>& other) {
  std::vector<std::string> tests;
  tests.reserve(shape.key.size());
  for (size_t at = 0; at < shape.key.size(); ++at) {
    tests.push_back(Format("d{} IS NOT DISTINCT FROM {}", at, other(at)));
  }
  return Join(tests, " AND ");
}

// One delta for each key. Groups whose keys are the same in the table's types count as one.
std::string SumOfDeltas(const AggregateShape& shape, const Schema& table, std::string_view deltas) {
  std::vector<std::string> key;
  key.reserve(shape.key.size());
  for (const size_t place : shape.key) key.push_back(CastTo(Format("c{}", key.size()), table.fields[place].type));
  std::vector<std::string> items = key;
  for (size_t at = key.size(); at < shape.first_slot(); ++at) items.push_back(Format("last(c{})", at));
  for (size_t at = shape.first_slot(); at < shape.width(); ++at) {
    const GroupSlot& slot = shape.state.slots()[(at - shape.first_slot()) % shape.state.slots().size()];
    items.push_back(
        As(Format("{}({})", slot.is_extreme() ? slot.word() : "sum", As(Format("c{}", at), slot.type)), slot.type));
  }
  return Format("(SELECT {} FROM {} AS c({}) GROUP BY {})", Join(items, ", "), deltas,
                NumberedNames("c", shape.width()), Join(key, ", "));
}

// A row that another writer has made may lack its count of nulls.
std::string OldSlot(const GroupState& state, const GroupSlot& slot) {
  const auto stored = [](const GroupSlot& one) { return As(Format("o{}", one.column.value()), one.type); };
  std::string value = stored(slot);
  if (slot.kind == MergedKind::kNulls) {
    const std::optional<size_t> sum = state.Find(MergedKind::kSum, slot);
    const GroupSlot& rows = state.slots()[state.Find(MergedKind::kRows, slot).value()];
    if (sum) value = Format("coalesce({}, if({} IS NULL, {}, 0))", value, stored(state.slots()[*sum]), stored(rows));
  }
  return slot.is_count() ? Format("if(_calve_found, {}, 0)", value) : value;
}

std::string MergedExtreme(const AggregateShape& shape, size_t at) {
  return Format("{}({}{}, d{})", shape.state.slots()[at].kind == MergedKind::kMin ? "least" : "greatest", kOldSlot, at,
                shape.first_slot() + at);
}

// A sum, and an extreme under removals, is null again once it has no value. Counts come first, as those use them.
std::string NewSlot(AggregateShape& shape, size_t at, bool is_afresh) {
  const GroupSlot slot = shape.state.slots()[at];
  const std::string old = Format("{}{}", kOldSlot, at);
  const std::string delta = Format("d{}", shape.first_slot() + at);
  if (slot.is_count()) return Format("{} + {}", old, delta);
  if (slot.is_extreme() && !is_afresh) return MergedExtreme(shape, at);
  if (slot.is_extreme()) {
    return Format("if(_calve_is_afresh, {}, {})", As(Format("f{}", shape.first_slot() + at), slot.type),
                  MergedExtreme(shape, at));
  }
  const std::string sum = Format("coalesce({0} + {1}, {0}, {1})", old, delta);
  return shape.takes_removals ? Format("if({} = 0, NULL, {})", shape.state.CountOfValues(slot, kNewSlot), sum) : sum;
}

std::string Differs(const std::string& stored, const std::string& expected, const Type& type) {
  std::string differs = Format("{} IS DISTINCT FROM TRY_{}", stored, CastTo(expected, type));
  if (type.id != TypeId::kFloat && type.id != TypeId::kDouble) return differs;
  return Format("({} AND coalesce(abs({} - {}) > 1e-6 * abs({}), true))", differs, stored, CastTo(expected, type),
                stored);
}

// Null, or what is wrong with a group.
std::string Problem(const AggregateShape& shape, const Schema& table) {
  std::vector<std::string> lacks;
  std::vector<std::string> negative;
  std::vector<std::string> swamped;
  std::vector<std::string> own_columns;
  const std::optional<size_t> rows = shape.state.Find(MergedKind::kRows, {});
  for (size_t at = 0; at < shape.state.slots().size(); ++at) {
    const GroupSlot& slot = shape.state.slots()[at];
    if (!slot.is_result)
      own_columns.push_back(Format("{} = {}", table.fields[slot.column.value()].name, slot.Formula()));
    if (slot.is_inexact()) {  // Of a double's 16 digits, fewer than 4 would be left.
      swamped.push_back(
          Format("abs(d{0}) > 1e12 AND abs(d{0}) > 1e12 * abs({1}{2})", shape.first_gone() + at, kNewSlot, at));
    }
    if (!slot.is_count()) continue;
    lacks.push_back(Format("{}{} IS NULL", kOldSlot, at));
    if (shape.takes_removals) negative.push_back(Format("{0}{1} NOT BETWEEN 0 AND {0}{2}", kNewSlot, at, rows.value()));
  }
  for (const AggregateShape::Result& result : shape.results) {
    if (result.old_formula.empty()) continue;
    lacks.push_back(Differs(Format("o{}", result.column), result.old_formula, table.fields[result.column].type));
  }
  std::vector<std::string> key;
  key.reserve(shape.key.size());
  for (size_t at = 0; at < shape.key.size(); ++at) key.push_back(Format("coalesce(CAST(d{} AS VARCHAR), 'null')", at));
  const std::string of_lack =
      "was changed by another writer, and its counts or sums no longer go with its results. Set them too" +
      (own_columns.empty() ? "" : ": " + Join(own_columns, ", "));
  constexpr std::string_view kOfNegative =
      "loses rows that it never counted. The stream began after they came, its deletes lack the whole old row, or the "
      "group was corrected without them";
  constexpr std::string_view kOfSwamped =
      "loses a value so large that the rest of its sum was rounded away. Sum a DECIMAL, in a new job";
  return Format(
      "'the group (' || concat_ws(', ', {}) || ') ' || CASE WHEN {} THEN {} WHEN {} THEN {} WHEN {} THEN {} END",
      Join(key, ", "), Format("CASE WHEN _calve_found THEN {} END", AnyOf(lacks)), SqlString(of_lack), AnyOf(negative),
      SqlString(kOfNegative), AnyOf(swamped), SqlString(kOfSwamped));
}

std::string IsStale(const AggregateShape& shape) {
  std::vector<std::string> tests;
  for (size_t at = 0; at < shape.state.slots().size(); ++at) {
    const GroupSlot& slot = shape.state.slots()[at];
    if (!slot.is_extreme()) continue;
    tests.push_back(Format("d{} {} {}", shape.first_gone() + at,
                           slot.kind == MergedKind::kMin ? "<=" : ">=", MergedExtreme(shape, at)));
  }
  return AnyOf(tests);
}

// Columns that the query does not give stay as they were.
std::vector<std::string> NewRow(const AggregateShape& shape, const Schema& table) {
  std::vector<std::string> items;
  for (size_t at = 0; at < table.fields.size(); ++at) {
    const Field& field = table.fields[at];
    items.push_back(Format("if(_calve_found, o{}, {})", at, CastTo(DefaultOf(field), field.type)));
  }
  size_t next = 0;
  for (const auto* places : {&shape.key, &shape.grouped}) {
    for (const size_t place : *places) items[place] = Format("d{}", next++);
  }
  for (size_t at = 0; at < shape.state.slots().size(); ++at) {
    items[shape.state.slots()[at].column.value()] = Format("{}{}", kNewSlot, at);
  }
  for (const AggregateShape::Result& result : shape.results) {
    items[result.column] = Format("CASE WHEN NOT _calve_is_empty THEN {} END", result.formula);
  }
  return items;
}

}  // namespace

std::string MergeQuery(AggregateShape shape, const Schema& table, const std::optional<std::string>& afresh) {
  std::string rows = Format("{} AS d({}) LEFT JOIN (SELECT *, true FROM {}) AS o({}, _calve_found) ON {}",
                            SumOfDeltas(shape, table, kDeltasInput), NumberedNames("d", shape.width()), kOldRowsInput,
                            NumberedNames("o", table.fields.size()),
                            SameKey(shape, [&](size_t at) { return Format("o{}", shape.key[at]); }));
  if (afresh) {
    rows += Format(" LEFT JOIN (SELECT *, true FROM {}) AS f({}, _calve_is_afresh) ON {}",
                   SumOfDeltas(shape, table, Format("({})", *afresh)), NumberedNames("f", shape.width()),
                   SameKey(shape, [](size_t at) { return Format("f{}", at); }));
  }
  const auto add = [&](const std::function<std::optional<std::string>(size_t)>& formula, std::string_view prefix,
                       size_t count) {
    std::vector<std::string> items = {"*"};
    for (size_t at = 0; at < count; ++at) {
      if (const std::optional<std::string> item = formula(at)) items.push_back(Format("{} AS {}{}", *item, prefix, at));
    }
    rows = Format("(SELECT {} FROM {})", Join(items, ", "), rows);
  };
  const std::vector<GroupSlot> slots = shape.state.slots();
  add([&](size_t at) { return As(Format("d{}", shape.first_carried() + at), shape.carried_types[at]); }, "_calve_g",
      shape.carried_types.size());
  add([&](size_t at) { return OldSlot(shape.state, slots[at]); }, kOldSlot, slots.size());
  for (const bool counts : {true, false}) {
    add(
        [&](size_t at) -> std::optional<std::string> {
          if (slots[at].is_count() != counts) return std::nullopt;
          return As(NewSlot(shape, at, afresh.has_value()), slots[at].type);
        },
        kNewSlot, slots.size());
  }
  const std::string is_empty = shape.takes_removals && shape.has_groups
                                   ? Format("{}{} = 0", kNewSlot, shape.state.Find(MergedKind::kRows, {}).value())
                                   : "false";
  return Format(
      "SELECT {}, _calve_is_empty, {}, {} AND NOT _calve_is_empty FROM (SELECT *, {} AS _calve_is_empty FROM {})",
      Join(NewRow(shape, table), ", "), Problem(shape, table), IsStale(shape), is_empty, rows);
}

}  // namespace calve
