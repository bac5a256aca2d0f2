// Reads the commonest JSON in a third of the time that a parser needs: objects with no nesting, and no space but one
// after a comma or colon. Any other text is turned down, valid or not, as all is on a processor without AVX2.
//
// Each text is followed by kChunkPadding readable bytes.
#pragma once

#include <cstdint>
#include <string_view>

#include "stream/columns/column_builder.h"

namespace calve {

// Appends the object that is all of `text`. False, with nothing appended, also if it has an escape or does not fit.
bool AppendFlatObject(std::string_view text, ColumnBuilder& root);

// The same for one at the start of `text`. Gives its size, or 0.
size_t AppendLeadingFlatObject(std::string_view text, ColumnBuilder& root);

// The size of the object or scalar at the start of `text`, or 0. It must end before the text does, and is passed over
// with no look at what its escapes stand for.
size_t SkipFlatValue(std::string_view text);

// Says when to try these: seldom, once record after record has been turned down.
class FlatOdds {
 public:
  bool IsWorthATry() {
    constexpr uint32_t kPatience = 8;
    constexpr uint32_t kRecordsBetweenTries = 64;
    ++since_taken_;
    return since_taken_ <= kPatience || since_taken_ % kRecordsBetweenTries == 0;
  }
  void NoteTaken() { since_taken_ = 0; }

 private:
  uint32_t since_taken_ = 0;
};

}  // namespace calve
