#include "stream/progress/ledger.h"

#include <algorithm>
#include <ranges>

#include "stream/progress/position_json.h"
#include "table/locations.h"

namespace calve {
namespace {

constexpr int kLedgerVersion = 1;

// Every snapshot repeats the recent entries, so they are few.
constexpr size_t kMostRecentEntries = 4;

void DropUnread(FilePositions& positions) {
  std::erase_if(positions, [](const auto& entry) { return entry.second.is_start(); });
}

std::string SerializeSegment(const FilePositions& positions) {
  std::string text = Format(R"({{"version":{},"files":[)", kLedgerVersion);
  for (const FilePosition& position : positions | std::views::values) {
    text += text.ends_with('[') ? "\n" : ",\n";
    text += PositionToJson(position).dump();
  }
  return text + "\n]}\n";
}

}  // namespace

const FilePositions& Ledger::Segment(Storage& storage, const LedgerSegment& segment) {
  if (const auto cached = cache_.find(segment.location); cached != cache_.end()) return cached->second;
  std::string text;
  try {
    text = storage.ReadFile({.location = segment.location});
  } catch (const Error& error) {
    throw error.At("cannot tell which files the stream has read");
  }
  return cache_[segment.location] = ReadVersioned(text, kLedgerVersion, segment.location, [](const StreamJson& json) {
           FilePositions positions;
           for (const StreamJson& file : json.at("files")) {
             FilePosition position = PositionFromJson(file);
             positions.emplace_hint(positions.end(), position.location, position);
           }
           return positions;
         });
}

FilePosition Ledger::Find(Storage& storage, const StreamProgress& stream, const std::string& location) {
  const auto recent = std::ranges::find(stream.recent, location, &FilePosition::location);
  if (recent != stream.recent.end()) return *recent;
  for (const LedgerSegment& segment : stream.segments | std::views::reverse) {
    const FilePositions& positions = Segment(storage, segment);
    if (const auto found = positions.find(location); found != positions.end()) return found->second;
  }
  return {.location = location};
}

FilePositions Ledger::All(Storage& storage, const StreamProgress& stream) {
  FilePositions all;
  for (const FilePosition& position : stream.recent) all.emplace(position.location, position);
  for (const LedgerSegment& segment : stream.segments | std::views::reverse) {
    const FilePositions& older = Segment(storage, segment);
    all.insert(older.begin(), older.end());
  }
  DropUnread(all);
  return all;
}

void Ledger::Record(Attempt& attempt, StreamProgress& stream, std::span<const FilePosition> positions) {
  std::erase_if(cache_, [&](const auto& entry) {
    return !std::ranges::contains(stream.segments, entry.first, &LedgerSegment::location);
  });
  FilePositions newest;
  for (const FilePosition& position : positions) newest.emplace(position.location, position);
  for (const FilePosition& position : stream.recent) newest.emplace(position.location, position);

  const bool fits = newest.size() <= kMostRecentEntries;
  for (; !fits && !stream.segments.empty() && stream.segments.back().entries <= 2 * std::ssize(newest);
       stream.segments.pop_back()) {
    const FilePositions& older = Segment(attempt.storage(), stream.segments.back());
    newest.insert(older.begin(), older.end());
  }
  if (stream.segments.empty()) DropUnread(newest);  // Such entries serve only to hide older ones.

  stream.recent.clear();
  if (fits) {
    std::ranges::copy(newest | std::views::values, std::back_inserter(stream.recent));
    return;
  }
  const std::string location =
      JoinLocation(PrivateFolder(attempt.metadata()), Format("ledger/{}.json", attempt.runtime().random->Uuid()));
  attempt.WriteScratch(location, SerializeSegment(newest));
  stream.segments.push_back({.location = location, .entries = std::ssize(newest)});
  cache_[location] = std::move(newest);
}

}  // namespace calve
