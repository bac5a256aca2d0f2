#pragma once

#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

#include "stream/columns/column_builder.h"
#include "stream/columns/inference.h"
#include "stream/source/chunk.h"

namespace calve {

// A record that may be more than a row: a message, or JSON from a file.
struct RawRecord {
  std::optional<std::string_view> value;  // With padding. A tombstone has none.
  const Message* message = nullptr;
  const TopicPartition* partition = nullptr;
};

inline std::optional<std::string_view> LastHeader(const Message& message, std::string_view name) {
  for (const MessageHeader& header : message.headers | std::views::reverse) {
    if (header.name == name) return header.value;
  }
  return std::nullopt;
}

// Walks the records of a chunk in one format.
class RecordReader {
 public:
  virtual ~RecordReader() = default;

  // Stands before the first record at `from` or later. The chunk outlives the walk.
  virtual void Open(const Chunk& chunk, size_t from) = 0;

  // Moves to the next record, past blank lines and the like. False at the end of the chunk.
  virtual bool Next() = 0;

  // Where the record starts, or the chunk ends: in the chunk, and in lines from where the walk began.
  size_t offset() const { return offset_; }
  int64_t lines() const { return lines_; }

  // The record as it stands in the source; a row of a typed format, as JSON.
  virtual std::string_view Raw() = 0;

  // Nothing in a format whose records are always rows.
  virtual std::optional<RawRecord> Payload() { return std::nullopt; }

  // The quick way, straight into the columns of `root`, whose row the caller ends. False if the record does not fit.
  virtual bool Append(ColumnBuilder& root) = 0;

  // Quicker still: passes up to `most` of the next records, for as long as they are of the commonest kind, and makes
  // each a whole row of `root`. Gives their number. Next() comes afterwards.
  virtual int64_t AppendUsualRows(ColumnBuilder& /*root*/, int64_t /*most*/) { return 0; }

  // The slots that the last Append() took in lists and maps.
  virtual int64_t nested_cells() const { return 0; }

  // The slow way, which can say what is wrong. `record` is good until the next call.
  virtual Verdict Parse(Datum& record) = 0;

 protected:
  void MoveTo(size_t offset, int64_t lines) {
    offset_ = offset;
    lines_ = lines;
  }

 private:
  size_t offset_ = 0;
  int64_t lines_ = 0;
};

std::unique_ptr<RecordReader> MakeJsonReader();
std::unique_ptr<RecordReader> MakeCsvReader();
std::unique_ptr<RecordReader> MakeTextReader();
std::unique_ptr<RecordReader> MakeRowReader();
std::unique_ptr<RecordReader> MakeMessageReader(const FormatOptions& options);

Verdict RefuseEncoding(std::string_view record, Encoding encoding);

}  // namespace calve
