#pragma once

#include <span>
#include <string_view>

#include "table/commit/attempt.h"

// What other engines need of a schema, beyond the spec's rules in spec/validate.h. A breach is a kUsage error.
namespace calve {

const Field& RequireColumn(const Schema& schema, std::string_view path);

// Looks only at what differs from `before`, so that a table that is odd already can still be changed.
void CheckNewColumns(const Schema& before, const Schema& after, std::span<const PartitionSpec> specs);

// That no partition field has the name of a column other than its source.
void CheckPartitionNames(const Schema& schema, const PartitionSpec& spec);

// That nothing in the table still needs a column that `after` lacks.
void CheckDroppedColumns(const Attempt& attempt, const Schema& after);

}  // namespace calve
