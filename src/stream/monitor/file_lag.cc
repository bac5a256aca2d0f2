#include "stream/monitor/file_lag.h"

#include <algorithm>
#include <unordered_map>

#include "stream/files/file_listing.h"
#include "stream/kafka/options.h"
#include "stream/progress/ledger.h"
#include "stream/table_source/table_positions.h"

namespace calve {
namespace {

int64_t BytesBeyond(const FileInfo& file, const FilePosition& position) {
  if (position.is_unread) return file.size;
  if (position.size == file.size) return 0;
  if (position.bytes <= file.size) return file.size - position.bytes;
  // It is compressed, so the position counts other bytes, or it was cut and will be read from its start.
  return position.is_rotated ? 0 : file.size;
}

}  // namespace

std::optional<int64_t> MeasureFileLag(Storage& sources, const IngestOptions& options,
                                      const std::optional<TableVersion>& table) {
  SourceOptions listing{
      .names = options.sources, .follow = true, .table_location = table ? table->metadata->location : ""};
  std::erase_if(listing.names,
                [](const std::string& name) { return name == "-" || IsKafkaUrl(name) || IsTableSource(name); });
  if (listing.names.empty()) return std::nullopt;

  FilePositions positions;
  if (table) positions = Ledger().All(*table->storage, ReadProgress(*table->metadata)[options.stream]);
  std::unordered_map<uint64_t, const FilePosition*> by_identity;  // Finds a file that has been renamed.
  for (const auto& [location, position] : positions) {
    if (position.identity != 0 && !position.is_start()) by_identity[position.identity] = &position;
  }

  int64_t lag = 0;
  for (const ListedFile& file : ListFiles(sources, listing)) {
    const auto named = positions.find(file.location);
    const auto same = by_identity.find(file.info.identity);
    const FilePosition* position = named != positions.end() ? &named->second : nullptr;
    if (same != by_identity.end() && (position == nullptr || position->identity != file.info.identity))
      position = same->second;
    lag += position != nullptr ? BytesBeyond(file.info, *position) : file.info.size;
  }
  return lag;
}

}  // namespace calve
