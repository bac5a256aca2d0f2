#pragma once

#include "base/text.h"
#include "cli/print.h"
#include "spec/snapshot.h"

namespace calve {

// A number in a snapshot's summary; null if its writer left it out.
inline ResultRow SummaryNumber(const Snapshot& snapshot, std::string_view key) {
  const std::optional<int64_t> number = ParseInteger(GetString(snapshot.summary, key));
  return number ? ResultRow(*number) : ResultRow();
}

}  // namespace calve
