#include "table/commit/commit.h"

#include <algorithm>
#include <list>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "table/commit/commit_all.h"
#include "table/commit/doubt.h"
#include "table/commit/table_memory.h"
#include "table/write/new_files.h"

namespace calve {
namespace {

// What one request asks of one table.
struct Part {
  Table* table;
  Attempt attempt;
};

void ReleaseFiles(const std::vector<Part>& parts) {
  for (const Part& part : parts) std::ranges::for_each(part.attempt.referred(), &NewFiles::Release);
}

void DeleteScratch(const std::vector<Part>& parts) {
  for (const Part& part : parts) part.table->storage().DeleteQuietly(part.attempt.scratch());
}

CommitResult SwapAll(Catalog* catalog, const std::vector<Part>& parts) {
  if (parts.size() == 1) return parts[0].table->Swap(parts[0].attempt.request());
  std::vector<TableCommit> commits;
  for (const Part& part : parts) {
    if (!part.table->exists()) catalog->CreateNamespace(part.table->name().space);
    commits.push_back({.name = part.table->name(), .request = part.attempt.request()});
  }
  return catalog->CommitAll(commits);
}

CommitResult SwapClaimingFiles(Catalog* catalog, const std::vector<Part>& parts) {
  for (const Part& part : parts) std::ranges::for_each(part.attempt.referred(), &NewFiles::Claim);
  try {
    CommitResult result = SwapAll(catalog, parts);
    if (result.outcome == Outcome::kRejected) ReleaseFiles(parts);
    return result;
  } catch (const Error&) {
    ReleaseFiles(parts);
    throw;
  }
}

bool AddsSnapshot(const Part& part) {
  return std::ranges::any_of(part.attempt.request().updates,
                             [](const Update& update) { return std::holds_alternative<update::AddSnapshot>(update); });
}

// A request lands whole, so one snapshot tells. Another writer may have the effect of anything else, in any one table.
Doubt::Verdict Judge(const std::vector<Part>& request) {
  const auto judge = [](const Part& part) { return Doubt(part.attempt).Judge(*part.table); };
  if (const auto part = std::ranges::find_if(request, AddsSnapshot); part != request.end()) return judge(*part);
  const Doubt::Verdict verdict = judge(request[0]);
  for (const Part& part : request | std::views::drop(1)) {
    if (judge(part) != verdict) Fail(ErrorKind::kOutcomeUnknown, "the catalog gave no answer");
  }
  return verdict;
}

// The requests that got no clear answer.
using Doubts = std::vector<std::vector<Part>>;

// Whether an earlier attempt has landed. Those that no longer can are forgotten.
bool Resolve(Doubts& doubts) {
  for (auto doubt = doubts.begin(); doubt != doubts.end();) {
    const Doubt::Verdict verdict = Judge(*doubt);
    if (verdict == Doubt::Verdict::kLanded) return true;
    if (verdict == Doubt::Verdict::kNever) {
      DeleteScratch(*doubt);
      ReleaseFiles(*doubt);
      doubt = doubts.erase(doubt);
    } else {
      ++doubt;
    }
  }
  return false;
}

CommitResult TryOnce(Catalog* catalog, std::span<const TableChange> changes, Doubts& doubts) {
  std::list<TableMemory::Turn> turns;
  for (const TableChange& one : changes) {
    turns.emplace_back(one.table->memory());
    one.table->Refresh();
  }
  if (Resolve(doubts)) return {.outcome = Outcome::kApplied};
  std::vector<Part> parts;
  CommitResult result{.outcome = Outcome::kApplied};
  try {
    for (const TableChange& one : changes) {
      parts.push_back({.table = one.table, .attempt = Attempt(*one.table, one.first_snapshot_id)});
      one.change(parts.back().attempt);
      if (parts.back().attempt.request().updates.empty()) parts.pop_back();
    }
    if (!parts.empty()) result = SwapClaimingFiles(catalog, parts);
  } catch (const Error&) {
    DeleteScratch(parts);
    throw;
  }
  if (result.outcome == Outcome::kRejected) DeleteScratch(parts);
  if (result.outcome == Outcome::kUnknown) doubts.push_back(std::move(parts));
  return result;
}

// `catalog` may be null for one change.
void CommitLoop(Catalog* catalog, std::span<const TableChange> changes, Backoff backoff) {
  std::vector<std::string> labels;
  for (const TableChange& one : changes) labels.push_back(one.table->Label());
  Doubts doubts;
  try {
    Error last(ErrorKind::kConflict, "");
    do {
      try {
        const CommitResult result = TryOnce(catalog, changes, doubts);
        if (result.outcome == Outcome::kApplied) return;
        last = Error(ErrorKind::kConflict, result.reason);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kUnavailable) throw;
        last = error;
      }
    } while (backoff.Wait());
    throw last.At(Format("gave up committing to {}", Join(labels, " and ")));
  } catch (const std::exception& error) {
    if (doubts.empty()) throw;
    Fail(ErrorKind::kOutcomeUnknown,
         "a commit to {} may or may not have been applied ({}). Nothing was deleted; `calve history {}` shows what the "
         "table holds",
         Join(labels, " and "), error.what(), ShellWord(labels[0]));
  }
}

}  // namespace

void Commit(Table& table, const Change& change, std::optional<RetryPolicy> policy) {
  Backoff backoff(policy ? *std::move(policy) : CommitRetryPolicy(table), table.runtime());
  const TableChange only{
      .table = &table, .change = std::cref(change), .first_snapshot_id = table.runtime().random->PositiveId()};
  CommitLoop(nullptr, {&only, 1}, std::move(backoff));
}

void CommitAll(Catalog& catalog, std::span<const TableChange> changes) {
  const Table& first = *changes.front().table;
  CommitLoop(&catalog, changes, Backoff(CommitRetryPolicy(first), first.runtime()));
}

RetryPolicy CommitRetryPolicy(const Table& table, RetryPolicy defaults) {
  if (!table.exists()) return defaults;
  const Properties& properties = table.metadata().properties;
  const auto overlay = [&](std::string_view key, Milliseconds& value) {
    value = Milliseconds(GetInteger(properties, key, value.count()));
  };
  defaults.retries = GetInteger(properties, "commit.retry.num-retries", defaults.retries);
  overlay("commit.retry.min-wait-ms", defaults.min_wait);
  overlay("commit.retry.max-wait-ms", defaults.max_wait);
  overlay("commit.retry.total-timeout-ms", defaults.total_timeout);
  return defaults;
}

}  // namespace calve
