#include "table/commit/expiry_records.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/json_reader.h"
#include "base/json_writer.h"

namespace calve {
namespace {

constexpr int kExpiryRecordVersion = 1;

ExpiryRecord ParseExpiryRecord(std::string_view text) {
  const JsonDocument document(text);
  const JsonView json = document.root();
  if (json.Get("version").Long() != kExpiryRecordVersion) {
    Fail(ErrorKind::kInvalid, "it was written by a newer Calve; upgrade to go on");
  }
  ExpiryRecord record;
  for (const JsonView& snapshot : json.Get("snapshots").Items()) {
    record.snapshots.push_back({.id = snapshot.Get("id").Long(),
                                .parent_id = snapshot.FindLong("parent"),
                                .sequence_number = snapshot.Get("sequence-number").Long()});
  }
  for (const JsonView& file : json.Get("files").Items()) record.files.emplace_back(file.String());
  return record;
}

}  // namespace

std::vector<StoredExpiryRecord> ListExpiryRecords(Storage& storage, const std::string& private_folder) {
  std::vector<StoredExpiryRecord> records;
  for (FileInfo& file : storage.List(JoinLocation(private_folder, kExpiryRecordFolder))) {
    const std::string_view name = FileNameOf(file.location);
    const std::optional<int64_t> retired_ms = ParseInteger(name.substr(0, name.find('-')));
    if (file.is_folder || !retired_ms || !name.ends_with(".json")) continue;
    records.push_back({.location = std::move(file.location), .retired_ms = *retired_ms});
  }
  std::ranges::stable_sort(records, {}, &StoredExpiryRecord::retired_ms);
  return records;
}

std::optional<ExpiryRecord> LoadExpiryRecord(Storage& storage, const std::string& location) {
  try {
    return ParseExpiryRecord(storage.ReadFile({.location = location}));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kNotFound) return std::nullopt;
    throw error.At(Format("cannot read the list of expired files {}", location));
  }
}

std::string StoreExpiryRecord(Storage& storage, const std::string& private_folder, const std::string& uuid,
                              int64_t retired_ms, const ExpiryRecord& record) {
  JsonWriter out;
  out.BeginObject().Member("version", kExpiryRecordVersion);
  out.ArrayMember("snapshots", record.snapshots, [](JsonWriter& array, const Snapshot& snapshot) {
    array.BeginObject().Member("id", snapshot.id).MemberIfAny("parent", snapshot.parent_id);
    array.Member("sequence-number", snapshot.sequence_number).EndObject();
  });
  out.ArrayMember("files", record.files, [](JsonWriter& array, const std::string& file) { array.String(file); });
  std::string location = JoinLocation(
      private_folder, Format("{}/{}-{}.json", kExpiryRecordFolder, std::max<int64_t>(retired_ms, 0), uuid));
  storage.Replace(location, out.EndObject().Finish());
  return location;
}

}  // namespace calve
