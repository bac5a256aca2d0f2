#pragma once

#include <cstdint>

namespace calve {

// What changes did, counted one by one, so that the sums do not depend on where checkpoints end.
struct ChangeCounts {
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
  int64_t outdated = 0;  // Passed over, as their key had a greater version.

  ChangeCounts& operator+=(const ChangeCounts& other) {
    inserted += other.inserted;
    updated += other.updated;
    deleted += other.deleted;
    outdated += other.outdated;
    return *this;
  }
};

}  // namespace calve
