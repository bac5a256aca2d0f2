#pragma once

#include <functional>

#include "data/arrow_schema.h"

namespace calve {

// Rows from outside the catalogs.
struct RowSource {
  Schema schema;

  // Called for each scan, on any thread. What it returns gives a batch of `schema` at each call, and then null.
  std::function<std::move_only_function<Batch()>()> open;
};

}  // namespace calve
