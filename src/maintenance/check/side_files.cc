#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/json_reader.h"
#include "maintenance/check/rules.h"
#include "spec/puffin.h"
#include "table/commit/carried_progress.h"
#include "table/locations.h"

namespace calve {
namespace {

void CheckStatisticsBlobs(Storage& storage, const StatisticsFile& statistics, const Suspect& suspect) {
  const auto file = storage.Open({.location = statistics.location});
  const ReadRange read = [&](int64_t offset, int64_t length) { return file->Read(offset, length); };
  const std::vector<PuffinBlob> stored = ReadPuffinFooter(read, file->size(), statistics.location);
  for (const StatisticsBlob& listed : statistics.blobs) {
    const auto is_listed = [&](const PuffinBlob& blob) {
      return blob.about.type == listed.type && blob.about.fields == listed.fields;
    };
    if (std::ranges::none_of(stored, is_listed)) {
      suspect.Damage("statistics", Format("it lacks a blob of type {} that the table lists", Quote(listed.type)));
    }
  }
}

void CheckStatistics(const Table& table, Findings& findings) {
  const auto is_there = [&](const Suspect& file, int64_t size) {
    if (table.metadata().FindSnapshot(*file.snapshot_id) != nullptr) return file.RequirePresent(table.storage(), size);
    file.Warn("statistics", Format("it describes snapshot {}, which the table lacks", *file.snapshot_id));
    return false;
  };
  for (const StatisticsFile& statistics : table.metadata().statistics) {
    const Suspect file{&findings, statistics.location, statistics.snapshot_id};
    if (!is_there(file, statistics.file_size) || !statistics.key_metadata.empty()) continue;
    file.Try("statistics", [&] { CheckStatisticsBlobs(table.storage(), statistics, file); });
  }
  for (const PartitionStatisticsFile& statistics : table.metadata().partition_statistics) {
    is_there({&findings, statistics.location, statistics.snapshot_id}, statistics.file_size);
  }
}

// Progress also names source files, which are not the table's, and staged dead letters, which go once published.
void FindOwnFiles(const JsonView& json, std::string_view folder, std::vector<std::string>& found) {
  if (json.is_array()) {
    for (const JsonView& item : json.Items()) FindOwnFiles(item, folder, found);
  }
  if (!json.is_object()) return;
  for (const auto& [key, value] : json.Members()) {
    if (key != "location" || !value.is_string()) {
      FindOwnFiles(value, folder, found);
    } else if (value.String().contains(folder) &&
               !value.String().contains(Format("{}{}/", folder, kStagedLettersFolder))) {
      found.emplace_back(value.String());
    }
  }
}

void CheckProgress(const Table& table, Findings& findings) {
  const TableMetadata& metadata = table.metadata();
  const std::string folder = Format("/_calve/{}/", metadata.uuid);
  std::set<std::string> seen;
  const auto check = [&](const std::string& text, std::optional<SnapshotId> snapshot_id) {
    if (text.empty()) return;
    const Suspect holder{&findings, table.version().metadata_location, snapshot_id};
    std::vector<std::string> files;
    holder.Try("progress", [&] { FindOwnFiles(JsonDocument(text).root(), folder, files); });
    for (const std::string& file : files) {
      const Suspect own = holder.Other(file);
      if (!seen.insert(file).second || !own.RequirePresent(table.storage(), std::nullopt)) continue;
      if (!file.ends_with(".json")) continue;
      own.Try("progress", [&] { JsonDocument(table.storage().ReadFile({.location = file})).root(); });
    }
  };
  for (const auto& snapshot : metadata.snapshots | std::views::reverse) {
    check(GetString(snapshot->summary, kProgressKey), snapshot->id);
  }
  // Once other engines have expired Calve's snapshots, a property holds the progress.
  const Suspect file{.findings = &findings, .file = table.version().metadata_location};
  file.Try("progress", [&] {
    const CarriedProgress current = FindProgress(metadata, kMainBranch);
    check(current.text, std::nullopt);
    if (current.doubt) file.Warn("progress", *current.doubt);
  });
}

}  // namespace

void CheckSideFiles(const Table& table, Findings& findings) {
  CheckStatistics(table, findings);
  CheckProgress(table, findings);
}

}  // namespace calve
