#include "stream/routing/feed.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/error.h"
#include "data/arrow_status.h"
#include "stream/decode/record_reader.h"
#include "stream/files/open_file.h"
#include "stream/routing/record_splitter.h"

namespace calve {
namespace {

constexpr size_t kPartTextBytes = size_t{512} << 10;
constexpr size_t kPartMessages = 4096;

std::string RoutedLocation(const Origin& origin) {
  return std::string(kRoutedFilePrefix) + origin.taken.position().cursor;
}

size_t CountBefore(const std::vector<RecordPlace>& places, int64_t position) {
  return std::ranges::lower_bound(places, position, {}, &RecordPlace::position) - places.begin();
}

Batch RowsAt(const Batch& rows, std::span<const int64_t> indexes) {
  arrow::Int64Builder builder;
  Check(builder.AppendValues(indexes.data(), std::ssize(indexes)));
  return Unwrap(arrow::compute::Take(rows, Unwrap(builder.Finish()))).record_batch();
}

}  // namespace

Feed::Feed(std::shared_ptr<Storage> source_storage, FormatOptions format)
    : source_storage_(std::move(source_storage)), format_(std::move(format)) {}

void Feed::Add(const Chunk& chunk, size_t offset, size_t size, const RecordPlace& place) {
  const auto has_room = [&](const Part& part) {
    return part.origin == chunk.origin && part.rows == chunk.rows && part.text.size() < kPartTextBytes &&
           part.messages.size() < kPartMessages;
  };
  if (parts_.empty() || !has_room(parts_.back())) {
    parts_.push_back({.origin = chunk.origin, .rows = chunk.rows, .schema = chunk.schema});
  }
  Part& part = parts_.back();
  part.places.push_back(place);
  if (chunk.origin->partition) {
    part.messages.push_back(chunk.messages[offset]);
    if (part.stores.empty() || part.stores.back() != chunk.message_store) part.stores.push_back(chunk.message_store);
  } else if (chunk.rows) {
    part.starts.push_back(static_cast<int64_t>(offset));
  } else {
    part.starts.push_back(std::ssize(part.text));
    part.text += chunk.text.substr(offset, size);
  }
}

void Feed::Clear() {
  parts_.clear();
  Rewind();
}

void Feed::Rewind() {
  next_ = 0;
  has_begun_ = false;
}

// The positions are the ones that the commit will be checked against, so what is left out is exactly what it builds on.
void Feed::BeginPass(PositionBook& positions) {
  if (has_begun_) return;
  for (Part& part : parts_) {
    if (part.origin->partition) FindHeldMessages(part, positions);
    if (part.origin->file) FindHeldRecords(part, positions);
  }
  has_begun_ = true;
}

void Feed::FindHeldMessages(Part& part, PositionBook& positions) {
  const Origin& origin = *part.origin;
  const auto& [name, number] = origin.partition.value();
  part.held = 0;
  const auto topic = positions.topics().find(name);
  if (topic == positions.topics().end()) return;
  if (!topic->second.id.empty() && !origin.topic_id.empty() && topic->second.id != origin.topic_id) {
    positions.EditTopic(name) = {.id = origin.topic_id};  // The mark has been reset to a new topic of that name.
  }
  if (std::ssize(topic->second.partitions) <= number) return;
  const PartitionPosition& position = topic->second.partitions[number];
  part.held = CountBefore(part.places, position.offset);
  if (part.held > 0 && position.leader_epoch >= 0 &&
      part.messages[part.held - 1].leader_epoch > position.leader_epoch) {
    Fail(ErrorKind::kConflict,
         "the table holds {} up to offset {}, but the broker has lost some of those messages and given their offsets "
         "to others. `calve stream forget` on this table makes it take all from the mark on",
         origin.name, position.offset);
  }
}

void Feed::FindHeldRecords(Part& part, const PositionBook& positions) {
  const Origin& origin = *part.origin;
  const FilePosition* position = positions.Find(RoutedLocation(origin));
  part.held = position != nullptr ? CountBefore(part.places, part.rows ? position->lines : position->bytes) : 0;
  if (part.held == 0 || verified_.lock() == part.origin) return;

  // The mark vouches only for the file's start, and the table is ahead of it.
  const FilePosition& read = origin.taken.position();
  const ListedFile file{.info = origin.file.value(), .location = read.location};
  const Match match = position->SameBytesAs(read)
                          ? Match::kContinues
                          : MatchPosition(*source_storage_, file, *position, Scrutiny::kEnds, format_);
  if (match == Match::kDiffers || (match == Match::kTooShort && !read.is_rotated)) {
    Fail(ErrorKind::kInvalid,
         "{} no longer starts with the {} that the table has taken its records from. Put the old contents back, or "
         "reset the mark for this file",
         origin.name, Plural(position->lines, "line"));
  }
  verified_ = part.origin;
}

Chunk Feed::ChunkFor(const Part& part) {
  const Origin& real = *part.origin;
  auto origin = std::make_shared<Origin>(
      Origin{.name = real.name, .format = real.format, .partition = real.partition, .topic_id = real.topic_id});
  if (real.partition) return {.origin = std::move(origin), .messages = std::span(part.messages).subspan(part.held)};

  origin->locate = [&part](int64_t& line, int64_t& position) {
    const auto after = std::ranges::upper_bound(part.starts, part.starts[part.held] + position);
    const RecordPlace& place = part.places[part.rows ? part.held + position : after - part.starts.begin() - 1];
    line = place.line;
    position = place.position;
  };
  Chunk chunk = part.rows ? Chunk{.origin = std::move(origin),
                                  .rows = RowsAt(part.rows, std::span(part.starts).subspan(part.held)),
                                  .schema = part.schema}
                          : ChunkOf(std::move(origin), std::string_view(part.text).substr(part.starts[part.held]));
  if (real.file) {
    FilePosition& end = chunk.completes.emplace(real.taken.position());
    end.location = RoutedLocation(real);
    end.identity = 0;
    end.size = -1;
  }
  return chunk;
}

std::optional<Chunk> Feed::Next(bool /*stopping*/) {
  while (has_begun_ && next_ < parts_.size()) {
    const Part& part = parts_[next_++];
    if (part.held < part.places.size()) return ChunkFor(part);
  }
  return std::nullopt;
}

void Feed::ForEachAsLetter(const std::string& reason, const std::function<void(const Letter&)>& take) const {
  for (const Part& part : parts_) {
    if (part.held == part.places.size()) continue;
    const Origin& origin = *part.origin;
    const Chunk chunk = ChunkFor(part);
    const std::unique_ptr<RecordReader> reader = origin.partition ? nullptr : ReaderFor(origin.format->framing);
    if (reader) reader->Open(chunk, 0);
    for (size_t index = part.held; index < part.places.size(); ++index) {
      const RecordPlace& place = part.places[index];
      Letter letter{.source = origin.name, .line = place.line, .position = place.position, .reason = reason};
      if (reader) {
        const bool has_record = reader->Next();
        Assert(has_record, "a feed must read as the records that it was given");
        letter.raw = reader->Raw();
        letter.format = origin.format;
      } else {
        letter.raw = part.messages[index].value.value_or("");
        letter.format = LetterFormatOf(origin, part.messages[index]);
      }
      take(letter);
    }
  }
}

std::optional<int64_t> Feed::RankOf(int64_t index) const {
  for (const Part& part : parts_) {
    const auto places = std::span(part.places).subspan(part.held);
    if (index < std::ssize(places)) return places[index].rank;
    index -= std::ssize(places);
  }
  return std::nullopt;
}

}  // namespace calve
