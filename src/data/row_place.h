#pragma once

#include <cstdint>

namespace calve {

// A row of a file or batch that its user has numbered.
struct RowPlace {
  uint32_t file = 0;
  uint32_t row = 0;

  bool operator==(const RowPlace&) const = default;
};

}  // namespace calve
