#include "table/change/table_changes.h"

#include "api/streams.h"
#include "cli/maintain_flags.h"
#include "sql/write/new_rows.h"
#include "sql/write/still_fits.h"
#include "table/change/schema_changes.h"
#include "table/rows/row_changes.h"
#include "table/scan.h"

namespace calve::api {
namespace {

calve::Table TableToChange(TableState& state) {
  calve::Table table = state.Current();
  if (table.name().name.empty()) {
    Fail(ErrorKind::kUsage, "{} was opened by its path. To change it, open it by its name", table.Label());
  }
  return table;
}

// Commits the change that `make` gives, unless the call is interrupted first.
void CommitRowChange(const TableState& state, calve::Table& table,
                     const std::function<Change(const RowChangeOptions&)>& make, calve::RowCounts* counts = nullptr) {
  std::atomic<bool> stop = false;
  const RowChangeOptions options{.memory_bytes = state.catalog().memory_limit / 2, .counts = counts, .pace = [&] {
                                   if (stop) throw WorkStopped();
                                 }};
  RetryPolicy policy = CommitRetryPolicy(table);
  policy.cancelled = [&] { return stop.load(); };
  Interrupts(state.catalog().check_interrupt).Run(stop, [&] {
    Commit(table, Transaction({make(options), [&](Attempt& /*attempt*/) { options.pace(); }}), policy);
  });
}

void CommitDefinition(TableState& state, const Change& change) {
  calve::Table table = TableToChange(state);
  Commit(table, change);
}

// Writes the stream as INSERT does, and commits what `place` makes of the files, if anything.
int64_t WriteStream(const TableState& state, calve::Table& table, InputStream& input,
                    const std::function<Change(const std::vector<DataFile>&, const RowChangeOptions&)>& place) {
  const std::shared_ptr<const TableMetadata> planned = table.version().metadata;
  Scope scope{.runtime = table.runtime(), .memory_limit = state.catalog().memory_limit};
  NewRows writer(scope, {.table = table, .properties = planned->properties}, planned->schema(), /*keep_order=*/false);
  Interrupts interrupts(state.catalog().check_interrupt);
  input.Read(planned->schema(), interrupts, [&](const Batch& batch) { writer.Add(batch); });
  std::shared_ptr<NewFiles> written;
  interrupts.Run(scope.interrupted, [&] { written = writer.Finish(); });
  CommitRowChange(state, table, [&](const RowChangeOptions& options) -> Change {
    return [&, change = place(written->files(), options)](Attempt& attempt) {
      RequireFilesStillFit(*planned, attempt);
      if (change) change(attempt);
      attempt.Refer(written);
    };
  });
  return writer.count();
}

}  // namespace

int64_t Table::Append(ArrowArrayStream* rows) const {
  InputStream input(rows);
  calve::Table table = TableToChange(*state_);
  return WriteStream(*state_, table, input, [](const std::vector<DataFile>& files, const RowChangeOptions&) {
    return files.empty() ? nullptr : AppendFiles(files);
  });
}

int64_t Table::Overwrite(ArrowArrayStream* rows, const std::optional<std::string>& where) const {
  InputStream input(rows);
  calve::Table table = TableToChange(*state_);
  const Expression filter = where ? ParsePredicate(*where, table.metadata().schema()) : Expression();
  // The stream may come from the rows that it replaces, so none may have come or gone since.
  const Snapshot* head = table.metadata().Head();
  const ReadBasis basis{.snapshot = head != nullptr ? std::optional(head->id) : std::nullopt, .filter = filter};
  return WriteStream(*state_, table, input, [&](const std::vector<DataFile>& files, const RowChangeOptions& options) {
    if (!where) return OverwriteByFilter(filter, files, basis);
    std::vector<Change> steps = {RequireNoNewRows(basis, std::string(kMainBranch)), DeleteWhere(filter, options)};
    if (!files.empty()) steps.push_back(AppendFiles(files));
    return Transaction(std::move(steps));
  });
}

RowCounts Table::Upsert(ArrowArrayStream* rows, const std::vector<std::string>& key) const {
  InputStream input(rows);
  calve::Table table = TableToChange(*state_);
  const Schema schema = table.metadata().schema();
  KeyLookup lookup;
  if (!key.empty()) SelectColumns(table.Label(), schema, key);  // Refuses an unknown name.
  for (const std::string& name : key) lookup.key.push_back(schema.FindField(name)->id);
  lookup.key = ResolveKey(schema, lookup.key);
  Interrupts interrupts(state_->catalog().check_interrupt);
  const RowBatches given{.schema = schema, .batches = input.ReadAll(schema, interrupts)};
  calve::RowCounts counts;
  CommitRowChange(
      *state_, table, [&](const RowChangeOptions& options) { return calve::Upsert(given, lookup, options); }, &counts);
  return {.inserted = counts.inserted, .updated = counts.updated, .deleted = counts.deleted};
}

int64_t Table::Delete(const std::string& where) const {
  calve::Table table = TableToChange(*state_);
  const Expression filter = ParsePredicate(where, table.metadata().schema());
  calve::RowCounts counts;
  CommitRowChange(
      *state_, table, [&](const RowChangeOptions& options) { return DeleteWhere(filter, options); }, &counts);
  return counts.deleted;
}

void Table::AddColumn(const std::string& name, const std::string& type, const std::string& parent) const {
  CommitDefinition(*state_, AlterColumns({column::Add{parent, {.name = name, .type = ParseTypeName(type)}}}));
}

void Table::DropColumn(const std::string& path) const { CommitDefinition(*state_, AlterColumns({column::Drop{path}})); }

void Table::RenameColumn(const std::string& path, const std::string& name) const {
  CommitDefinition(*state_, AlterColumns({column::Rename{path, name}}));
}

void Table::WidenColumn(const std::string& path, const std::string& type) const {
  CommitDefinition(*state_, AlterColumns({column::Widen{path, ParseTypeName(type)}}));
}

void Table::SetProperties(const Properties& set, const std::vector<std::string>& removed) const {
  if (set.contains("format-version")) Fail(ErrorKind::kUsage, "ALTER TABLE ... SET changes the format-version");
  CommitDefinition(*state_, UpdateProperties(PropertiesToStore(set), removed));
}

std::vector<MaintenanceStep> Table::Maintain(const Flags& flags) const {
  MaintainFlags parsed;
  parsed.options.limits.memory_bytes = state_->catalog().memory_limit / 4 * 3;
  CLI::App command("", "maintain");
  AddMaintainFlags(command, parsed);
  ParseFlags(command, flags);
  std::vector<MaintenanceStep> steps;
  const auto note = [&](const StepReport& report) {
    steps.push_back({.name = report.step,
                     .summary = report.summary,
                     .counts = {report.counts.begin(), report.counts.end()},
                     .details = report.details});
  };
  std::atomic<bool> stop = false;
  Interrupts(state_->catalog().check_interrupt).Run(stop, [&] {
    RunMaintain([&] { return TableToChange(*state_); }, parsed, stop, note);
  });
  return steps;
}

}  // namespace calve::api
