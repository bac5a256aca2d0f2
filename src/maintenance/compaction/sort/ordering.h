#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/table_metadata.h"

namespace calve {

// The order in which a rewrite puts rows. With no fields they stay as they come.
struct Ordering {
  std::vector<SortField> fields;
  bool interleaved = false;              // Along a z-curve, on which each field counts as much as the others.
  std::optional<int32_t> sort_order_id;  // If it is the table's own.
};

// Reads "country, day(ts) DESC NULLS LAST" or "zorder(x, y)". Every fault is a kUsage error.
Ordering ParseOrdering(std::string_view text, const TableMetadata& table);

// The table's sort order, as far as its fields are ones that Calve can sort by.
Ordering OrderingOf(const TableMetadata& table);

}  // namespace calve
