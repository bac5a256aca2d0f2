#include "server/guards/admission.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/listener/http_listener.h"
#include "catalog/metadata_files.h"
#include "server/refusal.h"

namespace calve {
namespace {

constexpr auto kFolderProperties = std::to_array<std::string_view>(
    {"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"});

// Calve takes a location literally, but the engines that will be handed it may not.
void RefuseDisguisedLocation(std::string_view what, std::string_view location) {
  std::string decoded(location);
  for (int round = 0; round < 3 && decoded.contains('%'); ++round) decoded = DecodeUrlText(decoded);
  const auto is_control = [](unsigned char c) { return c < ' '; };
  if (HasDotSegment(decoded) || std::ranges::any_of(location, is_control)) {
    RefuseWith(fault::kForbidden, "{} {} has . or .. as a folder, or a control character", what, Quote(location));
  }
}

}  // namespace

Admission::Admission(Area own, Area whole, bool may_place_anywhere)
    : area_(std::move(own)), nameable_(may_place_anywhere ? std::move(whole) : Area(area_)) {}

void Admission::AdmitFolder(std::string_view what, std::string_view location) {
  RefuseDisguisedLocation(what, location);
  nameable_.RequireFolder(what, location);
  area_.Add(location);
}

void Admission::AdmitFile(std::string_view what, std::string_view location) const {
  RefuseDisguisedLocation(what, location);
  nameable_.RequireFile(what, location);
}

void Admission::AdmitProperties(const Properties& properties, const Properties& before) {
  for (const std::string_view key : kFolderProperties) {
    const auto set = properties.find(key);
    if (set == properties.end() || (before.contains(key) && GetString(before, key) == set->second)) continue;
    AdmitFolder(Format("the {}", key), set->second);
  }
}

void Admission::AdmitSnapshot(const Snapshot& snapshot) const {
  if (!snapshot.manifest_list.empty()) AdmitFile("the manifest list", snapshot.manifest_list);
  for (const std::string& manifest : snapshot.inline_manifests) AdmitFile("the manifest", manifest);
}

void Admission::AdmitUpdates(std::span<const Update> updates, std::span<const ForeignUpdate> foreign,
                             const TableMetadata* base) {
  const Properties none;
  for (const Update& change : updates) {
    if (const auto* move = std::get_if<update::SetLocation>(&change)) {
      AdmitFolder("the location", move->location);
    } else if (const auto* set = std::get_if<update::SetProperties>(&change)) {
      AdmitProperties(set->properties, base != nullptr ? base->properties : none);
    } else if (const auto* add = std::get_if<update::AddSnapshot>(&change)) {
      AdmitSnapshot(*add->snapshot);
    } else if (const auto* statistics = std::get_if<update::SetStatistics>(&change)) {
      AdmitFile("the statistics file", statistics->file.location);
    }
  }
  for (const ForeignUpdate& change : foreign) {
    if (const auto* statistics = std::get_if<update::SetPartitionStatistics>(&change)) {
      AdmitFile("the statistics file", statistics->file.location);
    }
  }
}

void Admission::AdmitTable(const TableMetadata& table) {
  AdmitFolder("the location", table.location);
  AdmitProperties(table.properties);
  for (const auto& snapshot : table.snapshots) AdmitSnapshot(*snapshot);
  for (const auto& entry : table.metadata_log) AdmitFile("the earlier metadata file", entry.location);
  for (const auto& file : table.statistics) AdmitFile("the statistics file", file.location);
  for (const auto& file : table.partition_statistics) AdmitFile("the statistics file", file.location);
}

void Admission::CheckMetadataFolder(const std::string& location, const Properties& properties) const {
  area_.RequireFolder("the metadata folder",
                      GetString(properties, "write.metadata.path", JoinLocation(location, kMetadataFolder)));
}

}  // namespace calve
