#include "sql/streaming/stream_plan.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "sql/engine/convert/types.h"
#include "sql/streaming/aggregate_plan.h"
#include "sql/streaming/bound_query.h"
#include "sql/streaming/query_tree.h"
#include "sql/text/syntax.h"

namespace calve {
namespace {

// A join gives its rows in no order, and of those with one key the last must win.
std::string SelectRows(BatchQuery& engine, const StreamReading& reading, const Sink& sink, bool restores_order) {
  std::string query = reading.sql;
  std::vector<size_t> places;  // Of the query's own columns.
  size_t count = sink.columns.size();
  if (restores_order) {
    const QueryTree tree = ParseQueryTree(query);
    CarryRowNumber(*tree->node);
    query = tree->ToString();
    const BoundQuery numbered(engine.connection(), query, reading.source);
    count = numbered.names().size();
    for (size_t at = 0; at < count; ++at) {
      if (!numbered.names()[at].starts_with(kRowNumberColumn)) places.push_back(at);
    }
    if (places.size() != sink.columns.size()) RefuseQuery("its columns cannot be told from Calve's own");
  }
  std::vector<std::string> items;
  items.reserve(sink.schema.fields.size());
  for (const Field& field : sink.schema.fields) items.push_back(DefaultOf(field));
  for (size_t at = 0; at < sink.columns.size(); ++at) {
    items[sink.columns[at]] = Format("c{}", restores_order ? places[at] : at);
  }
  return Format("SELECT {} FROM ({}) AS q({}){}", Join(items, ", "), query, NumberedNames("c", count),
                restores_order ? Format(" ORDER BY c{}", count - 1) : "");
}

// Whether a cast gives different keys different values.
bool KeepsKeysApart(const duckdb::LogicalType& from, const duckdb::LogicalType& to) {
  using enum duckdb::LogicalTypeId;
  const auto scale = [](const duckdb::LogicalType& type) {
    return type.id() == DECIMAL ? duckdb::DecimalType::GetScale(type) : 0;
  };
  const auto is_exact = [](const duckdb::LogicalType& type) { return type.IsIntegral() || type.id() == DECIMAL; };
  if (from == to || to.id() == VARCHAR) return true;
  if (from.id() == VARCHAR) return to.id() == UUID || to.id() == BLOB;
  if (is_exact(from) && is_exact(to)) return scale(to) >= scale(from);
  const bool is_time = from.id() == DATE || from.id() == TIMESTAMP;
  return is_time && (to.id() == TIMESTAMP || to.id() == TIMESTAMP_TZ || to.id() == TIMESTAMP_NS);
}

bool KeepsKeysApart(const Type& from, const BoundQuery::Copy& copy, const Type& to) {
  std::vector<duckdb::LogicalType> types = {ToEngineType(from)};
  types.append_range(copy.casts);
  types.push_back(ToEngineType(to));
  const auto merges = [](const auto& one, const auto& next) { return !KeepsKeysApart(one, next); };
  return std::ranges::adjacent_find(types, merges) == types.end();
}

// A change finds its row by the table's key alone. So that must follow from the source's row, whatever the filters and
// joins say, and no two of the source's rows may share it.
void PlanRemovalsByKey(const BoundQuery& query, const StreamSource& source, const Sink& sink, StreamPlan& plan) {
  std::string& why_not = plan.why_no_removals;
  if (plan.key.empty()) why_not = Format("{} has no PRIMARY KEY to find their rows by", sink.label);
  if (source.changelog == Changelog::kSeldom)
    why_not = Format("{} has no PRIMARY KEY to tell its rows by", source.label);
  if (!why_not.empty()) return;

  std::vector<std::string> items;
  std::set<std::string> copied;
  for (size_t at = 0; at < sink.schema.fields.size(); ++at) {
    const Field& field = sink.schema.fields[at];
    std::string& item = items.emplace_back("NULL");
    if (!std::ranges::contains(plan.key, field.id)) continue;
    const auto column = static_cast<size_t>(std::ranges::find(sink.columns, at) - sink.columns.begin());
    const auto copy = column < sink.columns.size() ? query.CopyOfSource(column) : std::nullopt;
    if (!copy || !query.IsSteady(column)) {
      why_not = Format("the key column {} is not simply a column of {}", Quote(field.name), source.label);
      return;
    }
    const std::string& name = source.names[copy->source_column];
    if (std::ranges::contains(source.key, name) &&
        !KeepsKeysApart(source.input.FindField(name)->type, *copy, field.type)) {
      why_not = Format("the type of the key column {} may give two of its keys one value", Quote(field.name));
      return;
    }
    copied.insert(name);
    item = EngineName(name);
    for (const duckdb::LogicalType& type : copy->casts) item = Format("TRY_CAST({} AS {})", item, type.ToString());
    item = "TRY_" + CastTo(item, field.type);
  }
  for (const std::string& name : source.key) {
    if (!copied.contains(name))
      why_not = Format("the key of {} lacks the source's key column {}", sink.label, Quote(name));
  }
  plan.source_key.assign_range(copied);
  plan.needs_old_rows = !source.key.empty() && copied.size() > source.key.size();
  plan.removals = Format("SELECT {} FROM (SELECT {} FROM {})", Join(items, ", "), source.SelectList(), kStreamInput);
}

}  // namespace

std::string DefaultOf(const Field& field) {
  if (IsNull(field.write_default) || field.type.is_nested()) return "NULL";
  return ToEngineValue(field.type, field.write_default).ToSQLString();
}

std::string NumberedNames(std::string_view prefix, size_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (size_t at = 0; at < count; ++at) names.push_back(Format("{}{}", prefix, at));
  return Join(names, ", ");
}

StreamPlan PlanStream(BatchQuery& engine, const StreamReading& reading, const Sink& sink) {
  const StreamSource& source = reading.source;
  if (reading.has_other_streams) RefuseQuery("it reads more than one stream, or one twice");
  if (!reading.temporary_table.empty()) {
    RefuseQuery(Format("it looks up {}, which only this session has", Quote(reading.temporary_table)));
  }
  StreamPlan plan{.input = source.input, .output = sink.schema, .key = sink.schema.identifier_field_ids};
  std::ranges::sort(plan.key);
  for (const FieldId id : plan.key) {
    if (sink.schema.PathTo(id).size() > 1) RefuseQuery(Format("the key of {} lies in a struct", sink.label));
  }
  plan.input.fields.push_back(
      {.id = plan.input.HighestFieldId() + 1, .name = std::string(kRowNumberColumn), .type = Primitive(TypeId::kLong)});
  engine.Declare(kStreamInput, plan.input);

  const BoundQuery query(engine.connection(), reading.sql, source);
  if (query.names().size() != sink.columns.size()) RefuseQuery("its columns cannot be told from Calve's own");
  plan.reads_tables = query.reads_tables();
  if (query.aggregate() != nullptr) {
    PlanAggregate(engine, reading, query, sink, plan);
  } else {
    plan.additions = SelectRows(engine, reading, sink, query.has_join() && !plan.key.empty());
    if (source.changelog != Changelog::kNever) PlanRemovalsByKey(query, source, sink, plan);
  }
  if (source.changelog == Changelog::kByKey && plan.needs_old_rows && plan.why_no_removals.empty()) {
    plan.why_no_removals = "they do not bring the old row. Load them into a keyed table, and stream that";
  }
  if (source.changelog >= Changelog::kByKey && !plan.why_no_removals.empty()) {
    RefuseQuery(Format("{} has updates and deletes, and {}", source.label, plan.why_no_removals));
  }
  return plan;
}

}  // namespace calve
