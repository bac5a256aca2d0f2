#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "data/arrow_schema.h"

namespace calve {

enum class ChangeKind : uint8_t {
  kUpsert,    // Takes the next of the whole rows.
  kDelete,    // Takes the next partial row, of which only the key and the version count.
  kPatch,     // Takes the next partial row, and the next entry of `patches`.
  kTruncate,  // Removes every row that came before it, and takes nothing.
};

// An upsert that leaves some columns as the row had them.
struct Patch {
  std::vector<FieldId> unchanged;  // Top-level columns. They are null in its partial row.
  bool follows_delete = false;     // Its key has changed: the old row is the one that the change before it deleted.
  Batch old_key;  // If known: one row, shaped as a partial one. The old row is then the last that had its key.

  bool MustGive(const Field& column) const { return column.required && !std::ranges::contains(unchanged, column.id); }
};

// What a stretch of records does to a keyed table, beside their whole rows. A record gives any number of changes. No
// key column is null.
struct Changes {
  std::vector<FieldId> key;  // As ResolveKey() gives it.
  FieldId order_by = 0;      // The top-level column of the version, if there is one. It is never null either.

  std::vector<ChangeKind> kinds;  // In source order.
  Batch partial;                  // Has the columns of the whole rows, but any may be null. Null if it has no row.
  std::vector<Patch> patches;
};

}  // namespace calve
