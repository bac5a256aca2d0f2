#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stream/source/chunk.h"

namespace calve {

enum class RouteKind : uint8_t {
  kValue,     // `text` names its table.
  kBad,       // `text` says why it has none.
  kTooLarge,  // The same, but it cannot be passed over.
  kNowhere,   // A tombstone that names no table. `text` is a warning, if it may have been meant to delete.
};

struct RoutedRecord {
  // Where it starts in its chunk, as sizes count there, and how many lines come before it.
  size_t offset = 0;
  int64_t lines = 0;

  RouteKind kind = RouteKind::kValue;
  std::string text;

  // If it is bad: what its dead letter keeps. With no format, that of its origin.
  std::string raw;
  std::shared_ptr<const InputFormat> format;
};

struct SplitChunk {
  Chunk chunk;
  std::vector<RoutedRecord> records;
  size_t size = 0;  // Of the whole chunk, as are the lines.
  int64_t lines = 0;
};

// Finds a chunk's records and what each is routed by. For one thread at a time.
class RecordSplitter {
 public:
  // With no field, the messages go by their topic, and their text is left empty.
  RecordSplitter(std::string field, const FormatOptions& format);
  ~RecordSplitter();
  RecordSplitter(const RecordSplitter&) = delete;
  RecordSplitter& operator=(const RecordSplitter&) = delete;

  // Fills in the rest from the chunk.
  void Split(SplitChunk& split);

 private:
  class State;
  std::unique_ptr<State> state_;
};

class RecordReader;

// For any framing but that of messages.
std::unique_ptr<RecordReader> ReaderFor(Framing framing);

// What a dead letter keeps of a message beside its value.
std::shared_ptr<const InputFormat> LetterFormatOf(const Origin& origin, const Message& message);

}  // namespace calve
