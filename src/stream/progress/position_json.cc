#include "stream/progress/position_json.h"

namespace calve {

StreamJson PositionToJson(const FilePosition& position) {
  // A file's name need not be UTF-8, which JSON demands.
  const bool is_text = IsUtf8(position.location);
  StreamJson json = {{is_text ? "location" : "location-hex", is_text ? position.location : ToHex(position.location)},
                     {"bytes", position.bytes},
                     {"lines", position.lines},
                     {"crc32c", {position.checksum, position.head_checksum, position.tail_checksum}},
                     {"sample", position.sample_bytes},
                     {"identity", position.identity}};
  if (position.is_rotated) json["rotated"] = true;
  if (position.size >= 0) json["complete"] = {position.size, position.modified_ns};
  return json;
}

FilePosition PositionFromJson(const StreamJson& json) {
  const StreamJson& checksums = json.at("crc32c");
  FilePosition position{.bytes = json.at("bytes"),
                        .lines = json.at("lines"),
                        .checksum = checksums.at(0),
                        .head_checksum = checksums.at(1),
                        .tail_checksum = checksums.at(2),
                        .sample_bytes = json.at("sample"),
                        .is_rotated = json.value("rotated", false),
                        .identity = json.at("identity")};
  const auto hex = json.find("location-hex");
  position.location =
      hex != json.end() ? FromHex(hex->get<std::string>()).value_or("") : json.at("location").get<std::string>();
  if (const auto complete = json.find("complete"); complete != json.end()) {
    position.size = complete->at(0);
    position.modified_ns = complete->at(1);
  }
  return position;
}

void PutLetters(const std::optional<StagedLetters>& letters, StreamJson& owner) {
  if (letters)
    owner["dead-letters"] = {{"location", letters->location}, {"size", letters->size}, {"count", letters->count}};
}

std::optional<StagedLetters> GetLetters(const StreamJson& owner) {
  const auto json = owner.find("dead-letters");
  if (json == owner.end()) return std::nullopt;
  return StagedLetters{.location = json->at("location"), .size = json->at("size"), .count = json->at("count")};
}

}  // namespace calve
