#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/streaming/group_state.h"
#include "sql/streaming/stream_plan.h"

namespace calve {

// What an aggregate's deltas and rows are made of. A delta has, in this order: the key; the other columns that depend
// on the group alone; the state's carried parts; its slots; and for each slot the extreme or inexact sum that was taken
// away.
struct AggregateShape {
  // A column of the table that is made of slots.
  struct Result {
    size_t column = 0;
    std::string formula;      // Of the slots `_calve_s`N.
    std::string old_formula;  // Of `_calve_p`N, if a row whose result is not this cannot be followed.
  };

  std::vector<size_t> key;      // Places in the table.
  std::vector<size_t> grouped;  // Likewise.
  GroupState state;
  std::vector<duckdb::LogicalType> carried_types;
  std::vector<Result> results;
  bool takes_removals = false;
  bool has_groups = false;

  size_t first_carried() const { return key.size() + grouped.size(); }
  size_t first_slot() const { return first_carried() + carried_types.size(); }
  size_t first_gone() const { return first_slot() + state.slots().size(); }
  size_t width() const { return first_gone() + state.slots().size(); }
};

// See StreamPlan::merge. With `afresh`, a query that gives the deltas of all of the source, extremes come from there.
std::string MergeQuery(AggregateShape shape, const Schema& table, const std::optional<std::string>& afresh);

}  // namespace calve
