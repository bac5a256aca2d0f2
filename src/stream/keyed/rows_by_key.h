#pragma once

#include <vector>

#include "stream/keyed/key_log.h"
#include "table/rows/key_index.h"

namespace calve {

// See KeyedCommits::ReadRows(). The index is at the table's head.
std::vector<Batch> ReadRowsByKey(const Table& table, KeyIndex& index, const ByteStrings& keys);

}  // namespace calve
