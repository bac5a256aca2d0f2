#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/connectors/batch_query.h"
#include "sql/streaming/find_stream.h"

namespace calve {

// The table that a streaming INSERT writes.
struct Sink {
  std::string label;
  Schema schema;
  std::vector<size_t> columns;  // For each of the query's, its place in the schema.
};

// The names under which the merge of an aggregate sees its inputs.
inline constexpr std::string_view kDeltasInput = "_calve_deltas";
inline constexpr std::string_view kOldRowsInput = "_calve_old";

// The queries that a job runs. Those of a batch read it as kStreamInput.
struct StreamPlan {
  Schema input;  // The source's, and then kRowNumberColumn.
  Schema output;
  std::vector<FieldId> key;

  // State that the table lacks. The plan cannot run until the table has it, and has been made again.
  std::vector<Field> missing_columns;

  bool reads_tables = false;
  bool needs_old_rows = false;
  std::vector<std::string> source_key;  // The columns that the table's key is made of.
  std::string why_no_removals;          // Empty if it can follow the source's updates and deletes.

  // From rows that are added to the table's, or for an aggregate to deltas.
  std::string additions;

  // From rows that are taken away to deltas. Without an aggregate, from any row to one that has only the table's key.
  std::string removals;

  // The rest is for an aggregate.
  bool is_aggregate = false;
  Schema delta_schema;

  // Gives the table's columns, and then: whether the group is empty, why it cannot be merged if so, and whether its
  // least or greatest value has been taken away.
  std::string merge;

  // The same, but it finds those values again. It reads all of the source as kStreamInput.
  std::string merge_afresh;
};

// A query that cannot be kept current in that table is a kInvalid error. `engine` has no input declared.
StreamPlan PlanStream(BatchQuery& engine, const StreamReading& reading, const Sink& sink);

// What a column that the INSERT does not name gets.
std::string DefaultOf(const Field& field);

// "c0, c1, c2"
std::string NumberedNames(std::string_view prefix, size_t count);

}  // namespace calve
