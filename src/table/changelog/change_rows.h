#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/arrow_schema.h"

namespace calve {

enum class ChangeType : uint8_t { kInsert, kDelete, kUpdateBefore, kUpdateAfter };

std::string_view ToString(ChangeType type);  // "UPDATE_BEFORE"

// Rows, and what happened to each. The two halves of an update are neighbours, and are never parted.
struct ChangeRows {
  Batch rows;
  std::vector<ChangeType> types;
};

// Where rows wait while the two sides of a step are compared.
struct SpillOptions {
  int64_t memory_limit = int64_t{256} << 20;
  std::string folder;  // Empty: the system's temporary folder.
};

}  // namespace calve
