#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/arrow_schema.h"

namespace calve {

// Rows from outside the catalogs.
struct RowSource {
  Schema schema;

  // Called for each scan, on any thread. What it returns gives a batch of `schema` at each call, and then null.
  std::function<std::move_only_function<Batch()>()> open;

  // If given, it is called instead, and the batches have only these columns, in this order.
  std::function<std::move_only_function<Batch()>(const std::vector<std::string>&)> open_columns;
};

}  // namespace calve
