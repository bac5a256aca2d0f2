// The commits of a ServedCatalog.
#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "catalog/file_catalog.h"
#include "catalog/rest/commit_json.h"
#include "server/guards/confined_storage.h"
#include "server/refusal.h"
#include "server/served_catalog.h"

namespace calve {
namespace {

constexpr int kMostRacesLost = 8;

// In the order of the kinds of Requirement, and in the words that Iceberg's compatibility kit looks for.
constexpr std::array<std::string_view, std::variant_size_v<Requirement>> kBreaches = {
    "table already exists",           "UUID does not match",       "a branch or tag has changed",
    "last assigned field id changed", "current schema changed",    "last assigned partition id changed",
    "default partition spec changed", "default sort order changed"};

std::optional<std::string> DescribeBreach(const ClientCommit& commit, const std::optional<TableVersion>& base) {
  for (const Requirement& requirement : commit.request.requirements) {
    if (const auto detail = FindUnmet({&requirement, 1}, base ? base->metadata.get() : nullptr)) {
      return Format("Requirement failed: {} ({}: {})", kBreaches.at(requirement.index()), ToString(commit.name),
                    *detail);
    }
  }
  return std::nullopt;
}

// REPLACE TABLE starts a new history, whatever has been committed since it began, so its sequence numbers may have been
// taken. Iceberg's own catalogs then use them twice, which would mislead a writer that settles a commit in doubt. Here
// its snapshots move up. Their files keep the lower numbers, as those of a compaction do.
CommitRequest WithReplacementRenumbered(CommitRequest request, const TableMetadata& base) {
  const auto names_ref = [](const Requirement& each) { return std::holds_alternative<require::RefAt>(each); };
  const auto moves_main = [](const Update& each) {
    const auto* set = std::get_if<update::SetSnapshotRef>(&each);
    return set != nullptr && set->name == kMainBranch;
  };
  if (std::ranges::any_of(request.requirements, names_ref) || std::ranges::none_of(request.updates, moves_main)) {
    return request;
  }
  std::optional<SequenceNumber> last;
  for (Update& change : request.updates) {
    auto* add = std::get_if<update::AddSnapshot>(&change);
    if (add == nullptr) continue;
    const Snapshot& given = *add->snapshot;
    const bool builds_on_base = given.parent_id && (!last || base.FindSnapshot(*given.parent_id) != nullptr);
    const SequenceNumber taken = last.value_or(base.last_sequence_number);
    if (builds_on_base || given.sequence_number < 1 || given.sequence_number > taken || taken == INT64_MAX) break;
    auto moved = std::make_shared<Snapshot>(given);
    last = moved->sequence_number = taken + 1;
    add->snapshot = std::move(moved);
  }
  return request;
}

std::string LocationOf(const TableVersion* table) { return table != nullptr ? table->metadata_location : ""; }
std::string LocationOf(const std::optional<TableVersion>& table) { return LocationOf(table ? &*table : nullptr); }

}  // namespace

ServedCatalog::Part ServedCatalog::Prepare(const ClientCommit& commit) {
  std::optional<TableVersion> base = Fetch(commit.name);
  if (!base && !IsCreation(commit.request)) {
    RefuseWith(fault::kNoTable, "Table does not exist: {}", ToString(commit.name));
  }
  Admission admission = AdmissionFor(commit.name.space, LocationOf(base), commit.may_place_anywhere);
  admission.AdmitUpdates(commit.request.updates, commit.foreign, base ? base->metadata.get() : nullptr);
  if (files_ == nullptr && !commit.foreign.empty()) {
    RefuseWith(fault::kUnsupported,
               "Calve cannot pass on changes to partition statistics, or the removal of schemas and specs, to {}",
               Describe());
  }
  CommitRequest request = base ? WithReplacementRenumbered(commit.request, *base->metadata) : commit.request;
  return {.commit = &commit, .request = std::move(request), .base = std::move(base), .admission = std::move(admission)};
}

CommitResult ServedCatalog::Swap(std::span<const Part> parts) {
  const auto review = [&](const TableName& name, const TableVersion* /*base*/, TableMetadata& next,
                          std::vector<std::string>& obsolete) {
    const Part& part = *std::ranges::find(parts, name, [](const Part& each) { return each.commit->name; });
    ApplyForeignUpdates(next, part.commit->foreign);
    part.admission.CheckMetadataFolder(next.location, next.properties);
    std::erase_if(obsolete, [&](const std::string& file) { return !part.admission.area().HasFile(file); });
  };
  if (parts.size() != 1) {
    std::vector<TableCommit> commits;
    commits.reserve(parts.size());
    for (const Part& part : parts) commits.push_back({.name = part.commit->name, .request = part.request});
    return files_ != nullptr ? files_->CommitAllReviewed(commits, review) : inner_->CommitAll(commits);
  }
  const ClientCommit& commit = *parts.front().commit;
  const CommitRequest& request = parts.front().request;
  const TableVersion* base = parts.front().base ? &*parts.front().base : nullptr;
  if (base != nullptr && request.updates.empty() && commit.foreign.empty()) {
    return {.outcome = Outcome::kApplied, .table = *base};
  }
  CommitResult result = files_ != nullptr ? files_->CommitReviewed(commit.name, request, base, review)
                                          : inner_->Commit(commit.name, request, base);
  if (result.outcome == Outcome::kApplied) Remember(commit.name, result.table);
  return result;
}

CommitResult ServedCatalog::ApplyInTurn(std::span<const ClientCommit> commits) {
  std::set<size_t> turns;  // Taken in one order, so that no two commits wait for each other.
  for (const ClientCommit& commit : commits) turns.insert(TurnNumber(commit.name));
  std::vector<std::unique_lock<std::mutex>> held;
  held.reserve(turns.size());
  for (const size_t turn : turns) held.emplace_back(turns_.at(turn));

  const auto has_moved = [&](const Part& part) {
    return LocationOf(Fetch(part.commit->name)) != LocationOf(part.base);
  };
  for (int lost = 0;; ++lost) {
    std::vector<Part> parts;
    for (const ClientCommit& commit : commits) {
      parts.push_back(Prepare(commit));
      if (auto breach = DescribeBreach(commit, parts.back().base)) {
        return {.outcome = Outcome::kRejected, .reason = *std::move(breach)};
      }
    }
    CommitResult result = Swap(parts);
    if (result.outcome != Outcome::kRejected || lost == kMostRacesLost || std::ranges::none_of(parts, has_moved)) {
      return result;
    }
  }
}

CommitResult ServedCatalog::Apply(std::span<const ClientCommit> commits) {
  CommitResult result = ApplyInTurn(commits);
  result.table.storage = nullptr;
  return result;
}

CommitResult ServedCatalog::Commit(const TableName& name, const CommitRequest& request, const TableVersion* known) {
  const ClientCommit commit{.name = name, .request = request};
  CommitResult result;
  try {
    result = ApplyInTurn({&commit, 1});
  } catch (const Error& error) {
    // Updates that fitted the version they were planned on may not fit this one.
    if (error.kind() != ErrorKind::kInvalid || LocationOf(Fetch(name)) == LocationOf(known)) throw;
    return {.outcome = Outcome::kRejected, .reason = error.what()};
  }
  // Working out the area anew could fail, which nothing may once a commit is applied. Upkeep does not move a table.
  result.table.storage = known != nullptr ? known->storage : ConfineStorage(storage_, Area::Empty(warehouse_));
  return result;
}

}  // namespace calve
