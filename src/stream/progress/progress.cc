#include "stream/progress/progress.h"

#include "stream/progress/position_json.h"
#include "table/commit/carried_progress.h"

namespace calve {
namespace {

constexpr int kProgressVersion = 1;

StreamProgress StreamFromJson(const StreamJson& json) {
  StreamProgress stream{.records = json.at("records"),
                        .committed_ms = json.at("committed-ms"),
                        .letters = GetLetters(json),
                        .doubt = json.value("doubt", "")};
  for (const StreamJson& segment : json.at("ledger")) {
    stream.segments.push_back({.location = segment.at("location"), .entries = segment.at("entries")});
  }
  for (const StreamJson& file : json.at("files")) stream.recent.push_back(PositionFromJson(file));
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
  PutLetters(stream.letters, json);
  if (!stream.doubt.empty()) json["doubt"] = stream.doubt;
  return json;
}

}  // namespace

Progress ReadProgress(const TableMetadata& table) {
  const CarriedProgress carried = FindProgress(table, kMainBranch);
  if (carried.text.empty()) return {};
  return ReadVersioned(carried.text, kProgressVersion, "the table's stream progress", [&](const StreamJson& json) {
    Progress progress;
    for (const auto& [name, value] : json.at("streams").items()) {
      StreamProgress& stream = progress[name] = StreamFromJson(value);
      if (carried.doubt) stream.doubt = *carried.doubt;
    }
    return progress;
  });
}

std::string SerializeProgress(const Progress& progress) {
  StreamJson json = {{"version", kProgressVersion}, {"streams", StreamJson::object()}};
  for (const auto& [name, stream] : progress) json["streams"][name] = StreamToJson(stream);
  return json.dump();
}

}  // namespace calve
