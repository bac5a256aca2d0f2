#pragma once

#include <optional>
#include <string>

#include "spec/table_metadata.h"

namespace calve {

// A retype gives a column a new id, so files that were written under `older` have no value for it under `newer`. This
// is the name of the first such column. One that was dropped, or added again with the same type, does not count.
std::optional<std::string> FindRetypedColumn(const TableMetadata& table, const Schema& older, const Schema& newer);

}  // namespace calve
