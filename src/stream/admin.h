#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stream/format/input_format.h"
#include "stream/progress/position.h"
#include "table/table.h"

// Looking at streams' positions, and moving them by hand. No row is added or removed.
namespace calve {

struct StreamStatus {
  std::string name;
  int64_t records = 0;
  int64_t committed_ms = 0;
  FilePositions files;
  std::string doubt;
};

// All of the table's streams, or the one named, which must exist.
std::vector<StreamStatus> ListStreams(const Table& table, const std::optional<std::string>& name);

enum class ResetTo : uint8_t {
  kRecorded,  // Stay where the stream is. This settles a doubt.
  kEarliest,  // Read the files again from their start.
  kLatest,    // Skip what they hold now.
};

// Moves the stream in `files` (names, folders or globs on `storage`), or if none is given, in every file that it has
// read.
void ResetStream(Table& table, const std::string& stream, ResetTo to, Storage& storage,
                 const std::vector<std::string>& files, const FormatOptions& format);

// Removes the stream's positions.
void ForgetStream(Table& table, const std::string& stream);

}  // namespace calve
