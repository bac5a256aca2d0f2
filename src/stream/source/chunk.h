#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/arrow_schema.h"
#include "storage/storage.h"
#include "stream/format/input_format.h"
#include "stream/progress/position.h"
#include "stream/source/message.h"

namespace calve {

// Keeps a position's counts and checksums as bytes go by, whatever pieces they come in.
class Fingerprinter {
 public:
  void Add(std::string_view bytes, int64_t lines);

  std::string_view tail() const { return tail_; }
  FilePosition& position() { return position_; }
  const FilePosition& position() const { return position_; }

 private:
  FilePosition position_;
  std::string head_;
  std::string tail_;
};

// One input: a file, a pipe or a partition of a topic.
struct Origin {
  std::string name;  // As the user knows it.

  std::shared_ptr<const InputFormat> format;

  // The file when it was opened. A pipe has none, and its position is not recorded.
  std::optional<FileInfo> file;

  std::optional<TopicPartition> partition;
  std::string topic_id;

  // How far its records have been taken into checkpoints. Only the writer whose turn it is may touch this.
  Fingerprinter taken;

  // A position is recorded only from the first record on: until then, the format may be detected anew.
  bool has_records = false;

  // For records picked out of another input: turns a line and position here into those there.
  std::function<void(int64_t& line, int64_t& position)> locate;
};

// Parsers may read this many bytes past the end of a chunk.
inline constexpr size_t kChunkPadding = 64;

// The rows of a chunk that stand for deletes.
struct DeleteMarks {
  std::vector<bool> marks;   // For each row that the chunk had at first.
  std::vector<int> columns;  // Those that count in such a row: they hold the key and the version.
};

// Whole records from one input, not yet decoded.
struct Chunk {
  std::shared_ptr<Origin> origin;
  std::shared_ptr<char[]> buffer;  // NOLINT(*-avoid-c-arrays)
  std::string_view text;           // What remains to be taken.

  // Or else the rows that remain, of a format that has columns already. Sizes in such a chunk count rows.
  Batch rows;
  std::shared_ptr<const Schema> schema;

  // Or else the messages that remain, if the origin is a partition. Sizes in such a chunk count messages.
  std::span<const Message> messages;
  std::shared_ptr<const void> message_store;

  // Where the partition stands once they are taken, if that is further: transactions and compaction leave gaps.
  int64_t end_offset = 0;

  bool is_preamble = false;  // It has no record.
  bool is_cut = false;       // It is the start of a record past the size limit.
  bool ends_file = false;

  // For an origin that is no file: the position to record once the chunk is taken.
  std::optional<FilePosition> completes;

  // For the changes of a table. The second gives the position to record while so many rows remain.
  std::shared_ptr<const DeleteMarks> deletes;
  std::function<FilePosition(size_t)> position_before;

  size_t size() const;
  bool IsDelete(size_t row) const { return deletes && deletes->marks[deletes->marks.size() - size() + row]; }

  // The bytes of input in the first `count` of its text or messages.
  int64_t BytesOf(size_t count) const;

  // Takes the front of the chunk into its origin's position.
  void Take(size_t count, int64_t lines, bool with_records, PositionBook& positions);
};

// The text with its padding.
Chunk ChunkOf(std::shared_ptr<Origin> origin, std::string_view text);

}  // namespace calve
