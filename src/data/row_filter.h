#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/arrow_schema.h"
#include "spec/expression.h"

namespace calve {

// A byte for each row: 1 where the filter is true, 0 where it is false or null. `rows` has the Arrow form of `schema`,
// which holds the filter's columns.
std::vector<uint8_t> MatchRows(const Expression& filter, const Schema& schema, const arrow::RecordBatch& rows);

// The rows whose byte is 1.
Batch KeepRows(const Batch& rows, std::span<const uint8_t> keep);

}  // namespace calve
