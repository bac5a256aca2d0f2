#pragma once

#include <string>
#include <variant>

#include "sql/scope.h"
#include "table/scan/time_travel.h"

namespace calve {

struct FoundTable {
  Table table;  // From the scope's transaction.
  SnapshotChoice at;
  std::string metadata_table;  // "snapshots" and so on. Empty for the table's rows.
};

struct FoundView {
  FullName name;
  StoredView view;
};

using Relation = std::variant<std::monostate, FoundTable, FoundView>;

// What a name in a query means: a table or view of just that name; a part of a table (t.snapshots, t$snapshots,
// t.branch_x, t.tag_x, t.snapshot_id_1, t.at_timestamp_1); or either of these in another case, if only one fits.
Relation FindRelation(Scope& scope, const FullName& name);

}  // namespace calve
