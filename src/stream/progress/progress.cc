#include "stream/progress/progress.h"

#include <algorithm>
#include <ranges>

#include "stream/progress/position_json.h"
#include "table/commit/carried_progress.h"

namespace calve {
namespace {

// Version 2 adds topics, cursors and keys. A program that knows only 1 would drop them, so it must refuse; without any,
// it need not.
constexpr int kProgressVersion = 2;

StreamProgress StreamFromJson(const StreamJson& json) {
  StreamProgress stream{.records = json.at("records"),
                        .committed_ms = json.at("committed-ms"),
                        .letters = GetLetters(json),
                        .doubt = json.value("doubt", "")};
  for (const StreamJson& segment : json.at("ledger")) {
    stream.segments.push_back({.location = segment.at("location"), .entries = segment.at("entries")});
  }
  for (const StreamJson& file : json.at("files")) stream.recent.push_back(PositionFromJson(file));
  for (const StreamJson& topic : json.value("topics", StreamJson::array())) {
    stream.topics[topic.at("topic").get<std::string>()] = TopicFromJson(topic);
  }
  if (json.contains("keyed")) stream.keyed = json.at("keyed").dump();
  return stream;
}

StreamJson StreamToJson(const StreamProgress& stream) {
  StreamJson json = {{"records", stream.records},
                     {"committed-ms", stream.committed_ms},
                     {"ledger", StreamJson::array()},
                     {"files", StreamJson::array()}};
  for (const LedgerSegment& segment : stream.segments) {
    json["ledger"].push_back({{"location", segment.location}, {"entries", segment.entries}});
  }
  for (const FilePosition& file : stream.recent) json["files"].push_back(PositionToJson(file));
  for (const auto& [name, topic] : stream.topics) json["topics"].push_back(TopicToJson(name, topic));
  PutLetters(stream.letters, json);
  if (!stream.keyed.empty()) json["keyed"] = StreamJson::parse(stream.keyed);
  if (!stream.doubt.empty()) json["doubt"] = stream.doubt;
  return json;
}

Progress ParseProgress(std::string_view text) {
  return ReadVersioned(text, kProgressVersion, "the table's stream progress", [](const StreamJson& json) {
    Progress progress;
    for (const auto& [name, value] : json.at("streams").items()) progress[name] = StreamFromJson(value);
    return progress;
  });
}

}  // namespace

Progress ReadProgress(const TableMetadata& table) {
  const CarriedProgress carried = FindProgress(table, kMainBranch);
  if (carried.text.empty()) return {};
  Progress progress = ParseProgress(carried.text);
  for (StreamProgress& stream : progress | std::views::values) stream.doubt = carried.doubt.value_or(stream.doubt);
  return progress;
}

std::optional<Progress> ReadProgressAt(const TableMetadata& table, const Snapshot& snapshot) {
  const Snapshot* at = &snapshot;
  for (size_t left = table.snapshots.size(); at != nullptr && left > 0; --left, at = table.ParentOf(*at)) {
    if (at->summary.contains(kProgressKey)) return ParseProgress(GetString(at->summary, kProgressKey));
  }
  return std::nullopt;
}

std::string SerializeProgress(const Progress& progress) {
  const auto has_cursor = [](const FilePosition& position) { return !position.cursor.empty(); };
  const bool has_more = std::ranges::any_of(progress, [&](const auto& entry) {
    const StreamProgress& stream = entry.second;
    return !stream.topics.empty() || !stream.keyed.empty() || std::ranges::any_of(stream.recent, has_cursor);
  });
  StreamJson json = {{"version", has_more ? kProgressVersion : 1}, {"streams", StreamJson::object()}};
  for (const auto& [name, stream] : progress) json["streams"][name] = StreamToJson(stream);
  return json.dump();
}

}  // namespace calve
