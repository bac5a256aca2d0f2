#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stream/table_source/table_source.h"

namespace calve {

// The rows of one snapshot of a table that was loaded from `topics`, and then `rest`, which reads those topics, from
// the offsets of that snapshot. `stream` says which of the table's streams loaded them; it may be empty if only one
// did.
//
// The offsets are recorded with the first of the table's rows, and the table's position names its snapshot. So the two
// cannot come apart, wherever a run ends.
std::unique_ptr<Source> OpenHistorySource(TableFeed history, std::string stream, std::vector<std::string> topics,
                                          std::unique_ptr<Source> rest, const Table& destination,
                                          const IngestOptions& options);

}  // namespace calve
