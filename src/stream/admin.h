#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stream/format/input_format.h"
#include "stream/kafka/topic_reset.h"
#include "stream/progress/position.h"
#include "table/table.h"

// Looking at streams' positions, and moving them by hand. No row is added or removed.
namespace calve {

struct StreamStatus {
  std::string name;
  int64_t records = 0;
  int64_t committed_ms = 0;
  FilePositions files;
  TopicPositions topics;
  std::string doubt;
};

// All of the table's streams, or the one named, which must exist.
std::vector<StreamStatus> ListStreams(const Table& table, const std::optional<std::string>& name);

struct StreamReset {
  std::optional<ResetTarget> to;  // Nothing stays where the stream is, which settles a doubt.

  // What to move in. With neither, all that the stream has read and `to` suits: files know only earliest and latest.
  std::vector<std::string> files;   // Names, folders or globs.
  std::vector<std::string> topics;  // Names or URLs.

  FormatOptions format;
  KafkaSettings kafka;
};

// `storage` has the files.
void ResetStream(Table& table, const std::string& stream, const StreamReset& reset, Storage& storage);

// Removes the stream's positions.
void ForgetStream(Table& table, const std::string& stream);

}  // namespace calve
