#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "stream/columns/column_builder.h"

namespace calve {

// Values of one JSON object as they were written, by the position of their column. None has an escape.
struct ScalarTokens {  // NOLINT(*-member-init): the arrays are set where `positions` has a bit
  static constexpr int32_t kMost = 64;

  bool CanTake(int32_t position) const {
    return static_cast<uint32_t>(position) < kMost && (positions >> position & 1) == 0;
  }
  void Set(int32_t position, const char* start, const char* end) {
    positions |= uint64_t{1} << position;
    starts[position] = start;
    ends[position] = end;
  }

  uint64_t positions = 0;
  std::array<const char*, kMost> starts;
  std::array<const char*, kMost> ends;
};

// Splits the commonest record at its quotes, in half the time that a parser needs: an object with no nesting, no
// escape, and no space but one after a comma or colon. Everything is checked except the tokens that are not strings.
// False for any other text, for a key with no column in `root`, and on a processor without AVX2.
//
// `text` is followed by kChunkPadding readable bytes.
bool SplitFlatObject(std::string_view text, ColumnBuilder& root, ScalarTokens& tokens);

}  // namespace calve
