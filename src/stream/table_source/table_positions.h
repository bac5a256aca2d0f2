#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stream/progress/position.h"
#include "table/table.h"

// A stream's position in a source table is an entry among its files, named as the source is. It has a ChangeCursor, and
// counts changes as lines.
namespace calve {

bool IsTableSource(std::string_view name);

// The one spelling of table:NAMESPACE.NAME.
std::string TableSourceName(const std::string& name);

// kNotFound if there is no such table.
Table LoadSourceTable(const std::string& name, const Table& destination);

// The name under which the stream pins snapshots of its sources.
std::string ConsumerOfStream(const Table& destination, const std::string& stream);

// As in "after snapshot 12 of table:db.raw".
std::string DescribeTablePosition(const FilePosition& position);

// The entries that move a stream which has `read` to the start of the source, or else past all that it holds now. That
// snapshot is pinned on return.
std::vector<FilePosition> ResetInTable(const std::string& name, bool to_end, const FilePositions& read,
                                       const Table& destination, const std::string& stream);

// The entry for this table, under whatever name it had. Null if there is none.
const FilePosition* FindPositionIn(const Table& source, const FilePositions& positions);

// Removes the stream's pins from the source, if that still exists.
void UnpinSourceTable(const std::string& name, const Table& destination, const std::string& stream);

}  // namespace calve
