#include "stream/routing/router.h"

#include <crc32c/crc32c.h>

#include <utility>

#include "base/log.h"
#include "stream/source/byte_stream.h"

namespace calve {
namespace {

// What a feed keeps for a record beside its bytes, with room for its lists to grow.
constexpr int64_t kBytesPerRecord = 64;
constexpr int64_t kBytesPerMessage = 256;
constexpr int64_t kBytesPerRow = 512;  // The row's own are not known.

// Typed rows need none, since the mark knows their file as a whole.
uint32_t ChecksumOfRecord(const Chunk& chunk, size_t offset, size_t size) {
  if (chunk.rows) return 0;
  std::string_view bytes =
      chunk.origin->partition ? chunk.messages[offset].value.value_or("") : chunk.text.substr(offset, size);
  bytes = bytes.substr(0, bytes.find_last_not_of(" \t\r\n,]") + 1);  // What follows depends on where the chunk ends.
  return crc32c::Crc32c(bytes.data(), bytes.size());
}

}  // namespace

Router::Router(Source& source, LowWaterMark& mark, RoutedTables& tables, Options options, IngestMonitor& monitor)
    : source_(source),
      mark_(mark),
      tables_(tables),
      options_(std::move(options)),
      monitor_(monitor),
      runtime_(mark.table().runtime()) {
  for (int i = 0; i < runtime_.executor->concurrency(); ++i) {
    splitters_.push_back(std::make_unique<RecordSplitter>(options_.field, options_.format));
  }
}

void Router::Rewind() {
  backlog_.clear();
  source_error_.reset();
  taken_records_ = taken_size_ = taken_lines_ = 0;
  source_.Rewind();
  mark_.Rewind();
}

RoutedRound Router::Read(const RoutingPlan& plan) {
  RoutedRound round;
  bytes_ = 0;
  while (!backlog_.empty() || AwaitChunks(plan, round)) {
    DealFront(plan, round);
    if (round.fault || round.records >= plan.records || bytes_ >= plan.bytes || mark_.is_full()) break;
    if (runtime_.clock->Monotonic() >= plan.deadline) break;
  }
  return round;
}

// False if the round ends first.
bool Router::AwaitChunks(const RoutingPlan& plan, RoutedRound& round) {
  for (bool idle = false;; idle = true) {
    const bool stopping = monitor_.stopping();
    Fetch(stopping);
    if (!backlog_.empty()) return true;
    if (source_error_) round.fault = {.rank = round.records, .error = *source_error_};
    round.is_last = stopping || source_.ended();
    if (round.fault || round.is_last || (idle && runtime_.clock->Monotonic() >= plan.deadline)) return false;
    if (idle) runtime_.clock->Sleep(Milliseconds(10));
    const bool had_topics = !mark_.positions().topics().empty();
    try {
      source_.BeginPass(mark_.positions());
    } catch (const Error& error) {
      source_error_ = error;
    }
    if (const auto bytes = source_.pass_bytes()) {
      monitor_.bytes_expected = monitor_.Total(&IngestMonitor::bytes_read) + *bytes;
    }
    // Where --start put the stream is committed before any table takes a record, or a restart would put it elsewhere.
    if (!had_topics && !mark_.positions().topics().empty()) return false;
  }
}

// Takes a chunk for each thread, if the source has that many at hand.
void Router::Fetch(bool stopping) {
  try {
    while (!source_error_ && backlog_.size() < splitters_.size()) {
      std::optional<Chunk> chunk = source_.Next(stopping);
      if (!chunk) break;
      backlog_.push_back({.chunk = *std::move(chunk)});
    }
  } catch (const DamagedInput&) {
    throw;
  } catch (const Error& error) {
    source_error_ = error;
  }
  runtime_.executor->ParallelFor(backlog_.size(), [&](size_t index) { splitters_[index]->Split(backlog_[index]); });
}

void Router::DealFront(const RoutingPlan& plan, RoutedRound& round) {
  SplitChunk& split = backlog_.front();
  const std::optional<TopicPartition>& partition = split.chunk.origin->partition;
  const std::string topic_value = options_.field.empty() ? options_.value_of_topic(partition.value().topic) : "";
  mark_.NoteReading(*split.chunk.origin);
  const auto start_of = [&](size_t index) {
    return index < split.records.size() ? std::pair(split.records[index].offset, split.records[index].lines)
                                        : std::pair(split.size, split.lines);
  };
  size_t index = taken_records_;
  for (; index < split.records.size() && round.records < plan.records && !mark_.is_full(); ++index, ++round.records) {
    Deal(split.records[index], start_of(index + 1).first, topic_value, round);
    if (round.fault) break;
  }
  const auto [size, lines] = start_of(index);
  if (!split.chunk.rows) bytes_ += split.chunk.BytesOf(size - taken_size_);
  bytes_ += static_cast<int64_t>(index - taken_records_) * (partition          ? kBytesPerMessage
                                                            : split.chunk.rows ? kBytesPerRow
                                                                               : kBytesPerRecord);
  split.chunk.Take(size - taken_size_, lines - taken_lines_, index > taken_records_, mark_.positions());
  taken_records_ = index;
  taken_size_ = size;
  taken_lines_ = lines;
  if (index < split.records.size()) return;
  backlog_.pop_front();
  taken_records_ = taken_size_ = taken_lines_ = 0;
}

void Router::Deal(const RoutedRecord& record, size_t end, const std::string& topic_value, RoutedRound& round) {
  if (record.kind == RouteKind::kNowhere) {
    if (!record.text.empty() && !std::exchange(has_warned_, true)) Log(LogLevel::kWarning, record.text);
    return;
  }
  const Chunk& chunk = backlog_.front().chunk;
  const Origin& origin = *chunk.origin;
  const size_t offset = record.offset - taken_size_;
  RecordPlace place{.rank = round.records, .line = origin.taken.position().lines + record.lines - taken_lines_ + 1};
  place.position = chunk.rows ? place.line - 1 : origin.taken.position().bytes + static_cast<int64_t>(offset);
  if (origin.partition) place.line = place.position = chunk.messages[offset].offset;
  const auto stop = [&](const Error& error, bool is_bad_record) {
    const std::string_view unit = origin.partition ? "offset" : chunk.rows ? "row" : "line";
    round.fault = {.rank = place.rank,
                   .error = error.At(Format("{}, {} {}", origin.name, unit, place.line)),
                   .is_bad_record = is_bad_record};
  };

  const auto letter_place = [&] {
    return LetterPlace(place.position, ChecksumOfRecord(chunk, offset, end - record.offset));
  };
  if (mark_.has_letters_ahead() && mark_.PassLetter(origin, letter_place())) return;

  if (record.kind == RouteKind::kBad && options_.on_error == OnError::kDeadLetter) {
    if (origin.file || origin.partition) mark_.NoteLetter(origin, letter_place());
    mark_.Reject({.source = origin.name,
                  .line = place.line,
                  .position = place.position,
                  .reason = record.text,
                  .raw = record.raw,
                  .format = record.format ? record.format : origin.format});
  } else if (record.kind != RouteKind::kValue) {
    stop(Error(ErrorKind::kInvalid, record.text), true);
  } else {
    try {
      tables_.FeedFor(options_.field.empty() ? topic_value : record.text)
          .Add(chunk, offset, end - record.offset, place);
      ++round.routed;
    } catch (const Error& error) {
      stop(error, false);
    }
  }
}

}  // namespace calve
