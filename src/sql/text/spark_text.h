#pragma once

#include "sql/text/statement.h"

namespace calve {

// A query that Spark wrote, with standard strings in place of its own, which may stand in double quotes and have
// backslash escapes. A subscript that may be an array's is a kUsage error, since Spark counts from 0.
Statement FromSparkText(const Statement& query);

// A view's property: the names that the query's own columns had when the view was made, with commas between.
inline constexpr const char* kQueryColumnsProperty = "spark.query-column-names";

}  // namespace calve
