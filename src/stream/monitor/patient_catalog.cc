#include "stream/monitor/patient_catalog.h"

#include <algorithm>
#include <tuple>

#include "base/backoff.h"
#include "base/error.h"
#include "base/log.h"

namespace calve {
namespace {

constexpr Milliseconds kShortestOutage{2'000};   // Anything shorter is writers taking turns.
constexpr Milliseconds kCommitPatience{30'000};  // The snapshot bears the time at which it was made.
constexpr Milliseconds kWriterGone{10'000};      // A writer that is silent this long has given up.
constexpr Milliseconds kPatienceAfterStop{15'000};

}  // namespace

bool PatientCatalog::Failures::is_outage() const { return first && last - *first >= kShortestOutage; }

template <typename Call>
auto PatientCatalog::Patiently(Failures& failures, Milliseconds patience, const Call& call) {
  Backoff backoff(
      {.retries = INT64_MAX, .min_wait = Milliseconds(10), .max_wait = Milliseconds(500), .total_timeout = patience},
      runtime_);
  while (true) {
    try {
      auto result = call();
      NoteSuccess(failures);
      return result;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable) throw;
      if (NoteFailure(failures, error.what()) || !backoff.Wait()) throw;
    }
  }
}

bool PatientCatalog::NoteFailure(Failures& failures, std::string_view cause) {
  const std::scoped_lock lock(mutex_);
  failures.last = runtime_.clock->Monotonic();
  if (!failures.first) failures.first = failures.last;
  if (failures.is_outage() && needs_first_answer_) return true;
  if (failures.is_outage() && monitor_.catalog_reachable.exchange(false)) {
    Log(LogLevel::kWarning, Format("paused until the catalog answers: {}", cause));
  }
  if (!monitor_.stopping()) return false;
  if (!stopped_at_) stopped_at_ = failures.last;
  if (failures.last - *stopped_at_ < kPatienceAfterStop) return failures.is_outage();
  // Of a kind that no caller's own retries will prolong.
  Fail(ErrorKind::kIo, "stopped before the catalog answered: {}", cause);
}

void PatientCatalog::NoteSuccess(Failures& failures) {
  const std::scoped_lock lock(mutex_);
  needs_first_answer_ = false;
  failures.first.reset();
  if (writes_.first && runtime_.clock->Monotonic() - writes_.last > kWriterGone) writes_.first.reset();
  if (!reads_.is_outage() && !writes_.is_outage() && !monitor_.catalog_reachable.exchange(true)) {
    Log(LogLevel::kNotice, "the catalog answers again");
  }
}

// A slow reader may bring an older version after a writer has brought a newer one.
void PatientCatalog::Remember(const TableName& name, const TableVersion& version) {
  const auto age = [](const TableMetadata& table) {
    return std::tie(table.last_sequence_number, table.last_updated_ms);
  };
  const std::scoped_lock lock(mutex_);
  TableVersion& seen = seen_[ToString(name)];
  if (!seen.metadata || seen.metadata->uuid != version.metadata->uuid ||
      age(*seen.metadata) <= age(*version.metadata)) {
    seen = version;
  }
}

std::optional<TableVersion> PatientCatalog::LastSeen(const std::string& table) const {
  const std::scoped_lock lock(mutex_);
  const auto found = seen_.find(table);
  return found != seen_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<TableVersion> PatientCatalog::Load(const TableName& name, const TableVersion* known) {
  std::optional<TableVersion> version = Patiently(reads_, patience_, [&] { return catalog_->Load(name, known); });
  if (version) Remember(name, *version);
  return version;
}

CommitResult PatientCatalog::Commit(const TableName& name, const CommitRequest& request, const TableVersion* known) {
  CommitResult result =
      Patiently(writes_, std::min(patience_, kCommitPatience), [&] { return catalog_->Commit(name, request, known); });
  if (result.outcome == Outcome::kApplied) Remember(name, result.table);
  return result;
}

std::vector<Namespace> PatientCatalog::ListNamespaces(const Namespace& parent) {
  return Patiently(reads_, patience_, [&] { return catalog_->ListNamespaces(parent); });
}

std::vector<TableName> PatientCatalog::ListTables(const Namespace& space) {
  return Patiently(reads_, patience_, [&] { return catalog_->ListTables(space); });
}

TableSite PatientCatalog::SiteFor(const TableName& name) {
  return Patiently(reads_, patience_, [&] { return catalog_->SiteFor(name); });
}

bool PatientCatalog::CreateNamespace(const Namespace& space) {
  return Patiently(writes_, std::min(patience_, kCommitPatience), [&] { return catalog_->CreateNamespace(space); });
}

Properties PatientCatalog::NamespaceProperties(const Namespace& space) {
  return Patiently(reads_, patience_, [&] { return catalog_->NamespaceProperties(space); });
}

bool PatientCatalog::CommitsManyTables() {
  return Patiently(reads_, patience_, [&] { return catalog_->CommitsManyTables(); });
}

CommitResult PatientCatalog::CommitAll(const std::vector<TableCommit>& commits) {
  return Patiently(writes_, std::min(patience_, kCommitPatience), [&] { return catalog_->CommitAll(commits); });
}

std::vector<TableName> PatientCatalog::ListViews(const Namespace& space) {
  return Patiently(reads_, patience_, [&] { return catalog_->ListViews(space); });
}

std::optional<StoredView> PatientCatalog::LoadView(const TableName& name) {
  return Patiently(reads_, patience_, [&] { return catalog_->LoadView(name); });
}

// An ingest makes none of these changes.

void PatientCatalog::UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                               const std::vector<std::string>& removed) {
  catalog_->UpdateNamespaceProperties(space, set, removed);
}

void PatientCatalog::PutView(const TableName& name, const StoredView* base, const ViewVersion& version,
                             const Schema& schema, const Properties& properties) {
  catalog_->PutView(name, base, version, schema, properties);
}

bool PatientCatalog::DropView(const TableName& name) { return catalog_->DropView(name); }

void PatientCatalog::RenameView(const TableName& from, const TableName& to) { catalog_->RenameView(from, to); }

bool PatientCatalog::DropNamespace(const Namespace& space) { return catalog_->DropNamespace(space); }

bool PatientCatalog::DropTable(const TableName& name) { return catalog_->DropTable(name); }

void PatientCatalog::RenameTable(const TableName& from, const TableName& to) { catalog_->RenameTable(from, to); }

void PatientCatalog::RegisterTable(const TableName& name, const std::string& metadata_location) {
  catalog_->RegisterTable(name, metadata_location);
}

}  // namespace calve
