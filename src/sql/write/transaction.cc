#include "sql/write/transaction.h"

#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/error.h"
#include "sql/scope.h"
#include "table/change/file_changes.h"
#include "table/commit/commit_all.h"

namespace calve {

// One table in a transaction.
struct SeenTable {
  SeenTable() = default;
  SeenTable(const SeenTable&) = delete;
  SeenTable& operator=(const SeenTable&) = delete;
  ~SeenTable() {
    if (preview) preview->storage().DeleteQuietly(preview->scratch());
  }

  std::shared_ptr<Catalog> catalog;
  std::optional<Table> original;  // Of a missing table, only once someone has asked where it would be.
  std::vector<Change> changes;

  // The changes over `original`, for later statements to read. It is never sent, but its snapshots have the ids that
  // the commit's will have.
  std::optional<Attempt> preview;
  SnapshotId first_snapshot_id = 0;
};

namespace {

std::optional<Table> LoadIfThere(const std::shared_ptr<Catalog>& catalog, const TableName& name,
                                 const Runtime& runtime) {
  try {
    return Table::Load(catalog, name, runtime);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
  }
  // What was missing may have been one of the table's files, and then this fails as well.
  if (!catalog->Load(name, nullptr)) return std::nullopt;
  return Table::Load(catalog, name, runtime);
}

void StageOnPreview(SeenTable& seen, Change change) {
  Attempt trial = seen.preview ? *seen.preview : Attempt(*seen.original, seen.first_snapshot_id);
  const size_t earlier_files = trial.scratch().size();
  try {
    change(trial);
  } catch (...) {
    trial.storage().DeleteQuietly(std::span(trial.scratch()).subspan(earlier_files));
    throw;
  }
  if (!trial.request().updates.empty()) seen.preview = std::move(trial);
  seen.changes.push_back(std::move(change));
}

}  // namespace

class SqlTransaction::State {
 public:
  SeenTable& See(const Scope& scope, const FullName& name) {
    if (const auto found = tables.find(name); found != tables.end()) return found->second;
    const std::shared_ptr<Catalog>& catalog = scope.CatalogNamed(name.catalog).catalog;
    std::optional<Table> table = LoadIfThere(catalog, name.table, scope.runtime);
    SeenTable& seen = tables[name];
    seen.catalog = catalog;
    seen.original = std::move(table);
    seen.first_snapshot_id = scope.runtime.random->PositiveId();
    return seen;
  }

  SeenTable& SeeOrPlan(const Scope& scope, const FullName& name) {
    SeenTable& seen = See(scope, name);
    if (!seen.original) seen.original = Table::LoadOrPlan(seen.catalog, name.table, scope.runtime);
    return seen;
  }

  void CheckCanChange(const Scope& scope, const FullName& name) const {
    for (const auto& [other, seen] : tables) {
      if (other == name || !seen.preview) continue;
      const bool same_catalog = other.catalog == name.catalog;
      if (same_catalog && scope.CatalogNamed(name.catalog).catalog->CommitsManyTables()) continue;
      Fail(ErrorKind::kUsage, "this transaction has changed {}, and cannot also change {}: {}. Run COMMIT first",
           ToString(other.table), ToString(name.table),
           same_catalog ? seen.catalog->Describe() + " commits one table at a time" : "they are in different catalogs");
    }
  }

  std::map<FullName, SeenTable> End(std::string_view command) {
    if (!open) Fail(ErrorKind::kUsage, "{} needs a transaction, and none is open. Start one with BEGIN", command);
    open = false;
    return std::exchange(tables, {});
  }

  std::recursive_mutex mutex;  // A change may run a query.
  bool open = false;
  std::map<FullName, SeenTable> tables;
};

SqlTransaction::SqlTransaction() : state_(std::make_unique<State>()) {}
SqlTransaction::~SqlTransaction() = default;

std::optional<Table> SqlTransaction::Find(const Scope& scope, const FullName& name) {
  const std::scoped_lock lock(state_->mutex);
  const SeenTable& seen = state_->See(scope, name);
  if (seen.preview) return seen.preview->Preview();
  return seen.original && seen.original->exists() ? seen.original : std::nullopt;
}

Table SqlTransaction::Original(const Scope& scope, const FullName& name) {
  const std::scoped_lock lock(state_->mutex);
  return *state_->SeeOrPlan(scope, name).original;
}

void SqlTransaction::CheckCanChange(const Scope& scope, const FullName& name) const {
  const std::scoped_lock lock(state_->mutex);
  state_->CheckCanChange(scope, name);
}

void SqlTransaction::Apply(const Scope& scope, const FullName& name, Change change) {
  const std::scoped_lock lock(state_->mutex);
  state_->CheckCanChange(scope, name);
  SeenTable& seen = state_->SeeOrPlan(scope, name);
  if (state_->open) {
    StageOnPreview(seen, std::move(change));
  } else {
    calve::Commit(*seen.original, change);
  }
}

void SqlTransaction::EndStatement() {
  const std::scoped_lock lock(state_->mutex);
  if (!state_->open) state_->tables.clear();
}

bool SqlTransaction::is_open() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->open;
}

void SqlTransaction::Begin() {
  const std::scoped_lock lock(state_->mutex);
  if (state_->open) Fail(ErrorKind::kUsage, "a transaction is open already. End it with COMMIT or ROLLBACK");
  state_->tables.clear();
  state_->open = true;
}

void SqlTransaction::Commit() {
  const std::scoped_lock lock(state_->mutex);
  std::map<FullName, SeenTable> tables = state_->End("COMMIT");
  std::vector<TableChange> changes;
  Catalog* catalog = nullptr;
  for (auto& [name, seen] : tables) {
    if (!seen.preview) continue;
    catalog = seen.catalog.get();
    changes.push_back({.table = &*seen.original,
                       .change = Transaction(std::move(seen.changes)),
                       .first_snapshot_id = seen.first_snapshot_id});
  }
  if (catalog == nullptr) return;
  try {
    CommitAll(*catalog, changes);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kOutcomeUnknown) throw;
    throw error.At("the transaction was rolled back");
  }
}

void SqlTransaction::RollBack() {
  const std::scoped_lock lock(state_->mutex);
  state_->End("ROLLBACK");
}

}  // namespace calve
