#include "catalog/file_catalog.h"

#include "base/error.h"
#include "catalog/metadata_files.h"

namespace calve {

FileCatalog::FileCatalog(std::shared_ptr<Storage> storage, Runtime runtime)
    : storage_(std::move(storage)), runtime_(std::move(runtime)) {}

std::optional<TableVersion> FileCatalog::Load(const TableName& name, const TableVersion* known) {
  std::optional<std::string> location = Locate(name);
  while (location) {
    if (known != nullptr && known->metadata_location == *location && !ReusesLocations()) return *known;
    try {
      if (known != nullptr && known->metadata_location == *location &&
          storage_->ReadFile({.location = *location}) == Serialize(*known->metadata, false)) {
        return *known;  // Comparing costs far less than parsing.
      }
      return ReadTableVersion(storage_, *location);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound) throw;
      // Later commits may have deleted the file since we looked. If not, the table is damaged, which must not pass for
      // absent.
      std::optional<std::string> now = Locate(name);
      if (now == location) {
        Fail(ErrorKind::kInvalid, "the metadata file of {} is missing: {}. Restore it, or drop the table",
             ToString(name), *location);
      }
      location = std::move(now);
    }
  }
  return std::nullopt;
}

CommitResult FileCatalog::Commit(const TableName& name, const CommitRequest& request, const TableVersion* known) {
  const std::optional<TableVersion> current = Load(name, known);
  const TableVersion* base = current ? &*current : nullptr;
  if (auto unmet = FindUnmet(request.requirements, base != nullptr ? base->metadata.get() : nullptr)) {
    return {.outcome = Outcome::kRejected, .reason = *std::move(unmet)};
  }
  if (base == nullptr && request.requirements.empty()) {
    Fail(ErrorKind::kNotFound, "there is no table {}", Quote(ToString(name)));
  }

  const auto next = std::make_shared<TableMetadata>();
  try {
    *next = ApplyUpdates(base != nullptr ? *base->metadata : *next, request.updates, runtime_.clock->WallMillis());
  } catch (const Error& error) {
    // Updates that fitted the version they were planned on may not fit this one, as a tag for a snapshot now expired.
    const bool has_moved = known != nullptr && base != nullptr && known->metadata_location != base->metadata_location;
    if (error.kind() != ErrorKind::kConflict && !has_moved) throw;
    return {.outcome = Outcome::kRejected, .reason = error.what()};
  }
  std::vector<std::string> unlogged;
  if (base != nullptr) unlogged = LogPreviousMetadata(*next, *base->metadata, base->metadata_location);
  // Read before the swap, since nothing may throw after it.
  const bool delete_unlogged = GetBoolean(next->properties, "write.metadata.delete-after-commit.enabled", false);

  Swapped swapped = Publish(name, base, *next);
  if (swapped.outcome != Outcome::kApplied) return {.outcome = swapped.outcome, .reason = std::move(swapped.reason)};
  if (delete_unlogged) storage_->DeleteQuietly(unlogged);
  return {.outcome = Outcome::kApplied,
          .table = {.metadata_location = std::move(swapped.location), .metadata = next, .storage = storage_}};
}

std::string FileCatalog::WriteMetadataFile(const TableVersion* base, const TableMetadata& next) const {
  const int64_t version = base != nullptr ? VersionOfMetadataFile(base->metadata_location).value_or(-1) + 1 : 0;
  const bool gzip = WantsGzip(next);
  std::string location =
      JoinLocation(GetString(next.properties, "write.metadata.path", JoinLocation(next.location, kMetadataFolder)),
                   Format("{:05}-{}{}", version, runtime_.random->Uuid(), MetadataSuffix(gzip)));
  storage_->WriteFile(location, Serialize(next, gzip));
  return location;
}

bool FileCatalog::WantsGzip(const TableMetadata& metadata) {
  constexpr std::string_view kKey = "write.metadata.compression-codec";
  const std::string codec = ToLower(GetString(metadata.properties, kKey, "none"));
  if (codec != "none" && codec != "gzip") {
    Fail(ErrorKind::kInvalid, "the property {} must be none or gzip, not {}", kKey, Quote(codec));
  }
  return codec == "gzip";
}

}  // namespace calve
