#include "catalog/file_catalog.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/metadata_files.h"
#include "catalog/names.h"
#include "storage/location.h"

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
      TableVersion table = ReadTableVersion(storage_, *location);
      CheckLoaded(name, table);
      return table;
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

std::optional<FileCatalog::Successor> FileCatalog::Succeed(const TableName& name, const CommitRequest& request,
                                                           const TableVersion* known, const Review& review,
                                                           std::string& reason) {
  const bool is_current = known != nullptr && WasJustSeen(*known);
  Successor table{
      .name = name, .current = is_current ? *known : Load(name, known), .next = std::make_shared<TableMetadata>()};
  const TableVersion* base = table.base();
  if (auto unmet = FindUnmet(request.requirements, base != nullptr ? base->metadata.get() : nullptr)) {
    reason = *std::move(unmet);
    return std::nullopt;
  }
  if (base == nullptr && request.requirements.empty()) FailNoTable(name);

  TableMetadata& next = *table.next;
  try {
    next = ApplyUpdates(base != nullptr ? *base->metadata : next, request.updates, runtime_.clock->WallMillis());
  } catch (const Error& error) {
    // Updates that fitted the version they were planned on may not fit this one, as a tag for a snapshot now expired.
    const bool has_moved = known != nullptr && base != nullptr && known->metadata_location != base->metadata_location;
    if (error.kind() != ErrorKind::kConflict && !has_moved) throw;
    reason = error.what();
    return std::nullopt;
  }
  if (base == nullptr) CompleteNewTable(next);
  if (base != nullptr) table.obsolete = LogPreviousMetadata(next, *base->metadata, base->metadata_location);
  if (!GetBoolean(next.properties, "write.metadata.delete-after-commit.enabled", false) || HasBranches()) {
    table.obsolete.clear();
  }
  if (review) review(name, base, next, table.obsolete);
  return table;
}

CommitResult FileCatalog::Commit(const TableName& name, const CommitRequest& request, const TableVersion* known) {
  return CommitReviewed(name, request, known, nullptr);
}

CommitResult FileCatalog::CommitReviewed(const TableName& name, const CommitRequest& request, const TableVersion* known,
                                         const Review& review) {
  std::string reason;
  const std::optional<Successor> table = Succeed(name, request, known, review, reason);
  if (!table) return {.outcome = Outcome::kRejected, .reason = std::move(reason)};

  Swapped swapped = Publish(name, table->base(), *table->next);
  if (swapped.outcome != Outcome::kApplied) return {.outcome = swapped.outcome, .reason = std::move(swapped.reason)};
  const auto clean_up = [&] { storage_->DeleteQuietly(table->obsolete); };
  const bool overlaps = !table->obsolete.empty() && IsRemote(swapped.location);
  const std::unique_ptr<Task> cleaning = overlaps ? runtime_.executor->Spawn(clean_up) : nullptr;
  Announce(swapped.location);
  overlaps ? cleaning->Join() : clean_up();
  return {.outcome = Outcome::kApplied,
          .table = {.metadata_location = std::move(swapped.location), .metadata = table->next, .storage = storage_}};
}

CommitResult FileCatalog::CommitAll(const std::vector<TableCommit>& commits) {
  return CommitAllReviewed(commits, nullptr);
}

CommitResult FileCatalog::CommitAllReviewed(const std::vector<TableCommit>& commits, const Review& review) {
  if (!CommitsManyTables()) return Catalog::CommitAll(commits);
  if (commits.empty()) return {.outcome = Outcome::kApplied};
  std::vector<Successor> tables;
  for (const TableCommit& commit : commits) {
    if (std::ranges::count(commits, commit.name, &TableCommit::name) > 1) {
      Fail(ErrorKind::kUsage, "one commit names the table {} twice", Quote(ToString(commit.name)));
    }
    std::string reason;
    std::optional<Successor> table = Succeed(commit.name, commit.request, nullptr, review, reason);
    if (!table) return {.outcome = Outcome::kRejected, .reason = Format("{}: {}", ToString(commit.name), reason)};
    tables.push_back(*std::move(table));
  }
  // Writers that lock tables in one order cannot wait for each other.
  std::ranges::sort(tables, {}, &Successor::name);
  std::vector<Step> steps;
  steps.reserve(tables.size());
  for (const Successor& table : tables)
    steps.push_back({.name = table.name, .base = table.base(), .next = *table.next});
  Swapped swapped = PublishAll(steps);
  if (swapped.outcome == Outcome::kApplied) {
    for (const Successor& table : tables) storage_->DeleteQuietly(table.obsolete);
  }
  return {.outcome = swapped.outcome, .reason = std::move(swapped.reason)};
}

FileCatalog::Swapped FileCatalog::PublishAll(std::span<const Step> /*steps*/) {
  AbortOnBrokenInvariant("a catalog that commits many tables can publish them", std::source_location::current());
}

FileCatalog::Swapped FileCatalog::WriteAndSwap(std::span<const Step> steps,
                                               const std::function<bool(std::span<const std::string>)>& swap) const {
  std::vector<std::string> written;
  try {
    for (const Step& step : steps) written.push_back(WriteMetadataFile(step.base, step.next));
  } catch (const Error&) {
    storage_->DeleteQuietly(written);
    throw;
  }
  return SwapTo(written, [&] { return swap(written); });
}

bool FileCatalog::HasLanded(const TableName& name, const std::string& location, bool is_new) try {
  const std::optional<TableVersion> now = Load(name, nullptr);
  if (!now && is_new) return false;  // The server refused it, or something that is no table has the name.
  if (!now) Fail(ErrorKind::kOutcomeUnknown, "the table was renamed or dropped during the commit");
  const auto& log = now->metadata->metadata_log;
  if (now->metadata_location == location || std::ranges::contains(log, location, &MetadataLogEntry::location)) {
    return true;
  }
  const std::string& oldest = log.empty() ? now->metadata_location : log.front().location;
  if (VersionOfMetadataFile(oldest) <= VersionOfMetadataFile(location)) return false;
  Fail(ErrorKind::kOutcomeUnknown, "other writers have moved far past this version");
} catch (const Error& error) {
  throw Error(ErrorKind::kOutcomeUnknown, error.what());
}

FileCatalog::Swapped FileCatalog::SwapTo(std::span<const std::string> written,
                                         const std::function<bool()>& swap) const {
  try {
    if (swap()) return {.outcome = Outcome::kApplied, .location = written.front()};
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kOutcomeUnknown) return {.outcome = Outcome::kUnknown, .reason = error.what()};
    storage_->DeleteQuietly(written);
    throw;
  }
  storage_->DeleteQuietly(written);
  return LostRace();
}

std::string FileCatalog::NextMetadataLocation(const std::string& home, const Properties& properties,
                                              std::string_view base_location, bool gzip) const {
  const int64_t version = base_location.empty() ? 0 : VersionOfMetadataFile(base_location).value_or(-1) + 1;
  return JoinLocation(GetString(properties, "write.metadata.path", JoinLocation(home, kMetadataFolder)),
                      Format("{:05}-{}{}", version, runtime_.random->Uuid(), MetadataSuffix(gzip)));
}

std::string FileCatalog::WriteMetadataFile(const TableVersion* base, const TableMetadata& next) const {
  const bool gzip = WantsGzip(next);
  std::string location =
      NextMetadataLocation(next.location, next.properties, base != nullptr ? base->metadata_location : "", gzip);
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
