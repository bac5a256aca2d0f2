#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stream/progress/topic_position.h"

namespace calve {

// How many bytes at each end of what has been read go into a fingerprint.
inline constexpr size_t kFingerprintBytes = 1024;

// How far a file has been read. At the start, it says the same as having no entry. For a format that is not text,
// `bytes` covers the whole file and `lines` counts the rows taken.
struct FilePosition {
  std::string location;  // Canonical.
  int64_t bytes = 0;
  int64_t lines = 0;

  // CRC-32C of the bytes read: of all, of the first and of the last.
  uint32_t checksum = 0;
  uint32_t head_checksum = 0;
  uint32_t tail_checksum = 0;

  int64_t sample_bytes = 0;  // How much of the file its format was detected from.

  bool is_rotated = false;  // It came here from another name, so a source that names only that one still reads it.

  // The file as it was when read to its end, so that it need not be opened while it stays so. Otherwise size is -1.
  int64_t size = -1;
  int64_t modified_ns = 0;
  uint64_t identity = 0;

  // For a source that is no file: where it stands, in its own terms. For a file of a routed stream: the name by which
  // the tables know it.
  std::string cursor;

  // The bytes serve only to know the file again, and it is to be read from its start.
  bool is_unread = false;

  bool is_start() const { return bytes == 0 && lines == 0 && cursor.empty(); }
  bool SameBytesAs(const FilePosition& other) const {
    return bytes == other.bytes && lines == other.lines && checksum == other.checksum && cursor == other.cursor &&
           is_unread == other.is_unread;
  }
};

using FilePositions = std::map<std::string, FilePosition, std::less<>>;

// What a checkpoint does to one file's entry. It may be committed only while the table still has `before`.
struct Advance {
  FilePosition before;
  FilePosition after;
};

// A stream's positions as this run has moved them, ahead of the table.
class PositionBook {
 public:
  PositionBook() = default;
  explicit PositionBook(FilePositions files, TopicPositions topics = {})
      : positions_(std::move(files)), topics_(std::move(topics)) {}

  const FilePositions& all() const { return positions_; }
  const FilePosition* Find(std::string_view location) const;
  void Set(const FilePosition& position);

  const TopicPositions& topics() const { return topics_; }

  // The topic's entry, to be changed at once. It is made if there is none.
  TopicPosition& EditTopic(const std::string& topic);

  // Whether there is an advance that changes what has been read.
  bool HasMoved() const;

  // The changes since the last call.
  std::vector<Advance> TakeAdvances();
  std::vector<TopicAdvance> TakeTopicAdvances();

 private:
  FilePositions positions_;
  FilePositions before_;
  TopicPositions topics_;
  std::map<std::string, std::optional<TopicPosition>> topics_before_;
};

}  // namespace calve
