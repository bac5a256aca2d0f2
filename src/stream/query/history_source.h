#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stream/progress/topic_position.h"
#include "stream/table_source/table_source.h"

namespace calve {

// Where the table's head stands in a topic. `stream` is as below.
TopicPosition OffsetsAtHead(const Table& table, const std::string& stream, const std::string& topic);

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
