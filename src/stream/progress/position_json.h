#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "base/error.h"
#include "stream/progress/progress.h"

// What the JSON formats of the stream layer share. docs/formats.md describes them.
namespace calve {

using StreamJson = nlohmann::ordered_json;

StreamJson PositionToJson(const FilePosition& position);
FilePosition PositionFromJson(const StreamJson& json);

StreamJson TopicToJson(const std::string& topic, const TopicPosition& position);
TopicPosition TopicFromJson(const StreamJson& json);

// As the member "topic-advances" of `owner`.
void PutTopicAdvances(const std::vector<TopicAdvance>& advances, StreamJson& owner);
std::vector<TopicAdvance> GetTopicAdvances(const StreamJson& owner);

// As the member "dead-letters" of `owner`.
void PutLetters(const std::optional<StagedLetters>& letters, StreamJson& owner);
std::optional<StagedLetters> GetLetters(const StreamJson& owner);

// Parses a document whose "version" must be from 1 to `version` and gives it to `read`. Any fault is an error that
// names `what`.
template <typename Read>
auto ReadVersioned(std::string_view text, int version, std::string_view what, const Read& read) {
  try {
    const StreamJson json = StreamJson::parse(text);
    const int found = json.at("version");
    if (found < 1 || found > version) {
      Fail(ErrorKind::kInvalid, "{} has format version {}, and this Calve reads {}; upgrade to go on", what, found,
           version);
    }
    return read(json);
  } catch (const StreamJson::exception& error) {
    Fail(ErrorKind::kInvalid, "{} is damaged: {}", what, error.what());
  }
}

}  // namespace calve
