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
  if (position.is_unread) json["unread"] = true;
  if (!position.cursor.empty()) json["cursor"] = position.cursor;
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
                        .identity = json.at("identity"),
                        .cursor = json.value("cursor", ""),
                        .is_unread = json.value("unread", false)};
  const auto hex = json.find("location-hex");
  position.location =
      hex != json.end() ? FromHex(hex->get<std::string>()).value_or("") : json.at("location").get<std::string>();
  if (const auto complete = json.find("complete"); complete != json.end()) {
    position.size = complete->at(0);
    position.modified_ns = complete->at(1);
  }
  return position;
}

StreamJson TopicToJson(const std::string& topic, const TopicPosition& position) {
  StreamJson offsets = StreamJson::array();
  StreamJson epochs = StreamJson::array();
  for (const PartitionPosition& partition : position.partitions) {
    offsets.push_back(partition.offset);
    epochs.push_back(partition.leader_epoch);
  }
  return {
      {"topic", topic}, {"id", position.id}, {"brokers", position.brokers}, {"offsets", offsets}, {"epochs", epochs}};
}

TopicPosition TopicFromJson(const StreamJson& json) {
  TopicPosition position{.id = json.at("id"), .brokers = json.at("brokers")};
  for (const StreamJson& offset : json.at("offsets")) {
    position.partitions.push_back({.offset = offset, .leader_epoch = json.at("epochs").at(position.partitions.size())});
  }
  return position;
}

void PutTopicAdvances(const std::vector<TopicAdvance>& advances, StreamJson& owner) {
  for (const auto& [topic, before, after] : advances) {
    StreamJson json = {{"after", TopicToJson(topic, after)}};
    if (before) json["before"] = TopicToJson(topic, *before);
    owner["topic-advances"].push_back(std::move(json));
  }
}

std::vector<TopicAdvance> GetTopicAdvances(const StreamJson& owner) {
  std::vector<TopicAdvance> advances;
  for (const StreamJson& json : owner.value("topic-advances", StreamJson::array())) {
    advances.push_back({.topic = json.at("after").at("topic"), .after = TopicFromJson(json.at("after"))});
    if (json.contains("before")) advances.back().before = TopicFromJson(json.at("before"));
  }
  return advances;
}

void PutLetters(const std::optional<StagedLetters>& letters, StreamJson& owner) {
  if (!letters) return;
  owner["dead-letters"] = {{"location", letters->location}, {"size", letters->size}, {"count", letters->count}};
  if (!letters->sealed_key.empty()) owner["dead-letters"]["key-metadata"] = ToHex(letters->sealed_key);
}

std::optional<StagedLetters> GetLetters(const StreamJson& owner) {
  const auto json = owner.find("dead-letters");
  if (json == owner.end()) return std::nullopt;
  return StagedLetters{.location = json->at("location"),
                       .size = json->at("size"),
                       .count = json->at("count"),
                       .sealed_key = FromHex(json->value("key-metadata", "")).value_or("")};
}

}  // namespace calve
