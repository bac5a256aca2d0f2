#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "data/arrow_schema.h"
#include "spec/properties.h"
#include "stream/format/changes.h"

// The two hooks by which a query stands between a stream's records and its table.
namespace calve {

struct Checkpoint;

// Begins the name of the table property that says which query a stream runs. The stream's name follows.
inline constexpr std::string_view kQueryPropertyPrefix = "calve.query.";

// Rows of the table's columns. For a keyed table, `changes` says what they do. Either may be null.
struct QueryRows {
  Batch rows;
  std::shared_ptr<const Changes> changes;
};

// Changes that can be told only from the rows that they change. Their columns begin with those of the table's key.
struct MergeHook {
  Schema delta_schema;
  std::vector<FieldId> key;  // As ResolveKey() gives it. The deltas' key columns have the same ids.

  // `old_rows` are the table's rows that have the keys of the checkpoint's deltas. Called for each attempt.
  std::function<std::vector<QueryRows>(const Checkpoint& checkpoint, const std::vector<Batch>& old_rows)> merge;
};

struct StreamQuery {
  // Records are decoded to exactly these columns. What else they hold is passed over.
  Schema input;

  // The table's columns. The stream stops with kConflict if they change.
  Schema output;

  // Table properties, set with the first checkpoint.
  Properties notes;

  // Called from several threads at once, and may be given a record again. An Error stops the stream before the batch.
  // With `merge`, the rows that it gives are deltas.
  std::function<std::vector<QueryRows>(const Batch& records)> transform;

  std::shared_ptr<const MergeHook> merge;
};

}  // namespace calve
