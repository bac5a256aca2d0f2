#pragma once

#include <cstdint>

namespace calve {

// Bounds on what a parser accepts. A refusal names the flag that raises the limit.
struct Limits {
  int64_t record_bytes = int64_t{64} << 20;  // --max-record-size
  int32_t nesting = 100;                     // --max-nesting: of a record, schema or predicate
  int32_t inferred_columns = 10'000;         // --max-columns
  int64_t block_bytes = int64_t{1} << 30;    // --max-block-size: a decompressed metadata file or Avro block
};

// The limits of this process. Change them only before any work starts.
inline Limits& ProcessLimits() {
  static Limits limits;
  return limits;
}

}  // namespace calve
