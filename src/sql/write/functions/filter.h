#pragma once

#include <duckdb.hpp>
#include <utility>
#include <vector>

#include "sql/write/functions/functions.h"

namespace calve {

// Each of the table's columns, as it is bound beside the condition.
using BoundColumns = std::vector<std::pair<const duckdb::Expression*, const Field*>>;

ReadCondition TranslateCondition(duckdb::ClientContext& context, const duckdb::Expression& condition,
                                 const BoundColumns& columns);

}  // namespace calve
