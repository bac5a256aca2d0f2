#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sql/write/destination.h"
#include "sql/write/query_text.h"
#include "table/rows/row_changes.h"

namespace calve {

// A query that says what to do to which rows. Its columns are an EditAction or null; _file and _pos, which are null for
// a new row; and unless it only deletes, _row_id and the table's columns as they are to be.
struct EditQuery {
  QueryText text;
  std::string_view command;  // "delete", "update" or "merge", as in the table's properties.
  bool has_rows = true;
  Expression filter;             // Covers the table's rows that it looks at.
  bool matches_once = false;     // A row of the table that comes twice is an error.
  bool is_serializable = false;  // Whatever the table's isolation level.
};

// Each makes one snapshot, by the table's write mode, or none if no row changes.
RowCounts EditRows(const WriteJob& job, const EditQuery& query);
RowCounts DeleteMatching(const WriteJob& job, const Expression& filter);

// The items that select _file, _pos and, with `has_rows`, _row_id, as calve_file, calve_pos and calve_id.
std::string RowIdentityColumns(const WriteDestination& to, bool has_rows);

}  // namespace calve
