#include "stream/keyed/keyed_progress.h"

#include "storage/encryption/sealing.h"
#include "stream/keyed/file_json.h"

namespace calve {
namespace {

constexpr int kKeyedProgressVersion = 1;

// Only what is named as a "location" is kept alive for the progress.
std::string LocationMember(bool is_copy) { return is_copy ? "location" : "data-file"; }

}  // namespace

void LastDeleted::Seal(Storage& storage, const std::string& master_id) {
  for (std::string* secret : {&key, &file.key_metadata}) *secret = SealBytes(storage, master_id, *secret);
}

void LastDeleted::Unseal(Storage& storage) {
  for (std::string* secret : {&key, &file.key_metadata}) *secret = UnsealBytes(storage, *secret, "a stream's progress");
}

KeyedProgress ParseKeyedProgress(std::string_view json) {
  if (json.empty()) return {};
  return ReadVersioned(json, kKeyedProgressVersion, "the progress of a keyed stream", [](const StreamJson& members) {
    KeyedProgress progress;
    for (const StreamJson& segment : members.at("tombstones")) {
      progress.tombstones.push_back({.location = segment.at("location"), .bytes = segment.at("size")});
    }
    if (const auto last = members.find("last-deleted"); last != members.end()) {
      const bool is_copy = last->contains("location");
      progress.last_deleted = {.key = FromHex(last->at("key").get<std::string>()).value_or(""),
                               .file = FileFromJson(*last, LocationMember(is_copy)),
                               .row = last->at("row"),
                               .is_copy = is_copy};
    }
    return progress;
  });
}

std::string SerializeKeyedProgress(const KeyedProgress& progress) {
  if (progress.tombstones.empty() && !progress.last_deleted) return "";
  StreamJson json = {{"version", kKeyedProgressVersion}, {"tombstones", StreamJson::array()}};
  for (const TombstoneSegment& segment : progress.tombstones) {
    json["tombstones"].push_back({{"location", segment.location}, {"size", segment.bytes}});
  }
  if (const std::optional<LastDeleted>& last = progress.last_deleted) {
    StreamJson& row = json["last-deleted"] = FileToJson(last->file, LocationMember(last->is_copy));
    row["row"] = last->row;
    row["key"] = ToHex(last->key);
  }
  return json.dump();
}

}  // namespace calve
