#include "stream/table_source/table_positions.h"

#include <ranges>

#include "base/error.h"
#include "table/changelog/consumer_tags.h"

namespace calve {
namespace {

constexpr std::string_view kTableSourcePrefix = "table:";

TableName SourceTableNameOf(std::string_view name) { return ParseTableName(name.substr(kTableSourcePrefix.size())); }

}  // namespace

bool IsTableSource(std::string_view name) { return name.starts_with(kTableSourcePrefix); }

std::string TableSourceName(const std::string& name) {
  return std::string(kTableSourcePrefix) + ToString(SourceTableNameOf(name));
}

Table LoadSourceTable(const std::string& name, const Table& destination) {
  Table source = destination.PeekAtSibling(SourceTableNameOf(name));
  if (!source.exists()) {
    Fail(ErrorKind::kNotFound, "there is no table {} to read from. `calve list` shows the tables", source.Label());
  }
  return source;
}

std::string ConsumerOfStream(const Table& destination, const std::string& stream) {
  return Format("ingest.{}.{}", destination.Label(), stream);
}

std::string DescribeTablePosition(const FilePosition& position) {
  return Format("{} of {}", DescribeCursor(ParseCursor(position.cursor)), position.location);
}

const FilePosition* FindPositionIn(const Table& source, const FilePositions& positions) {
  for (const FilePosition& position : positions | std::views::values) {
    if (!IsTableSource(position.location) || position.is_start()) continue;
    if (ParseCursor(position.cursor).table_uuid == source.metadata().uuid) return &position;
  }
  return nullptr;
}

std::vector<FilePosition> ResetInTable(const std::string& name, bool to_end, const FilePositions& read,
                                       const Table& destination, const std::string& stream) {
  const Table source = LoadSourceTable(name, destination);
  std::vector<FilePosition> entries = {{.location = TableSourceName(name)}};
  if (to_end) {
    ChangeCursor cursor{.table_uuid = source.metadata().uuid};
    if (const Snapshot* head = source.metadata().Head()) cursor.from = head->id;
    CursorPins(source, ConsumerOfStream(destination, stream), TagRetryPolicy(false, nullptr)).Hold(cursor);
    entries.front().cursor = SerializeCursor(cursor);
  }
  const FilePosition* old = FindPositionIn(source, read);
  if (old != nullptr && old->location != entries.front().location) entries.push_back({.location = old->location});
  return entries;
}

void UnpinSourceTable(const std::string& name, const Table& destination, const std::string& stream) {
  Table source = destination.PeekAtSibling(SourceTableNameOf(name));
  if (source.exists()) ForgetConsumer(source, ConsumerOfStream(destination, stream));
}

}  // namespace calve
