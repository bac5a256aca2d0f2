#include "sql/write/destination.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "base/error.h"
#include "sql/text/place.h"
#include "sql/write/query_text.h"
#include "sql/write/still_fits.h"
#include "table/change/ref_changes.h"
#include "table/commit/snapshot_builder.h"

namespace calve {
namespace {

constexpr std::string_view kBranchPrefix = "branch_";

// Flink's write options, and the table properties that they stand in for.
using WriteHint = std::pair<std::string_view, std::string_view>;
constexpr std::array<WriteHint, 5> kWriteHints = {{{"upsert-enabled", "write.upsert.enabled"},
                                                   {"write-format", "write.format.default"},
                                                   {"target-file-size-bytes", "write.target-file-size-bytes"},
                                                   {"compression-codec", "write.{}.compression-codec"},
                                                   {"compression-level", "write.{}.compression-level"}}};

void ApplyHints(const Statement& statement, const OptionList& hints, WriteDestination& to) {
  constexpr std::string_view kSummaryPrefix = "snapshot-property.";
  const std::string format =
      ToLower(GetString(hints.values, "write-format", GetString(to.properties, "write.format.default", "parquet")));
  for (const auto& [key, value] : hints.values) {
    const auto* const known = std::ranges::find(kWriteHints, key, &WriteHint::first);
    if (known != kWriteHints.end()) {
      to.properties[Format(fmt::runtime(known->second), format)] = value;
    } else if (key == "branch") {
      to.snapshot.branch = value;
    } else if (key.starts_with(kSummaryPrefix) && !key.substr(kSummaryPrefix.size()).starts_with("calve.")) {
      to.snapshot.summary[key.substr(kSummaryPrefix.size())] = value;
    } else {
      statement.FailAt(hints.offsets.at(key),
                       Format("unknown write option {}. There are upsert-enabled, branch, write-format, "
                              "target-file-size-bytes, compression-codec, compression-level and snapshot-property.NAME",
                              Quote(key)));
    }
  }
}

WriteDestination FindTableOrBranch(Scope& scope, const Statement& statement, const NameAt& name) {
  const auto missing = [&](const std::string& problem) {
    return Error(ErrorKind::kNotFound, DescribeFault(statement, name.offset, problem));
  };
  const FullName full = scope.Resolve(name.parts);
  if (std::optional<Table> table = scope.transaction.Find(scope, full))
    return {.name = full, .table = *std::move(table)};
  if (scope.CatalogNamed(full.catalog).catalog->LoadView(full.table)) {
    statement.FailAt(name.offset, Format("{} is a view, and only a table can be changed", ToString(full.table)));
  }
  const bool may_be_part = name.parts.size() > 2 || (name.parts.size() == 2 && !scope.current_space.empty());
  if (may_be_part) {
    const FullName owner = scope.Resolve({name.parts.begin(), name.parts.end() - 1});
    if (std::optional<Table> table = scope.transaction.Find(scope, owner)) {
      if (!name.parts.back().starts_with(kBranchPrefix)) {
        statement.FailAt(name.offset, "only a table or its branch can be changed, not a tag or a metadata table");
      }
      const std::string branch = name.parts.back().substr(kBranchPrefix.size());
      if (branch != kMainBranch && !table->metadata().refs.contains(branch)) {
        throw missing(Format("{} has no branch {}. Make it with ALTER TABLE ... CREATE BRANCH", ToString(owner.table),
                             Quote(branch)));
      }
      return {.name = owner, .table = *std::move(table), .snapshot = {.branch = branch}};
    }
  }
  throw missing(Format("there is no table {}. See SHOW TABLES", ToString(full.table)));
}

// In full, so that no name of a WITH clause can hide it.
void NameForQueries(const TargetForm& target, WriteDestination& to) {
  std::vector<std::string> parts = {to.name.catalog};
  parts.append_range(to.name.table.space);
  parts.push_back(to.name.table.name);
  const std::string& branch = to.snapshot.branch;
  const bool reads_branch = branch != kMainBranch && to.table.metadata().refs.contains(branch);
  if (reads_branch) parts.push_back(std::string(kBranchPrefix) + branch);
  for (std::string& part : parts) part = Backticked(part);
  to.qualifier = Backticked(target.alias.empty() ? to.name.table.name : target.alias);
  to.reference = Join(parts, ".") + (reads_branch || !target.alias.empty() ? " AS " + to.qualifier : "");
}

const Field* FindAmong(const std::vector<Field>& fields, const std::string& name) {
  auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) {
    found = std::ranges::find_if(fields, [&](const Field& field) { return FoldName(field.name) == FoldName(name); });
  }
  return found == fields.end() ? nullptr : &*found;
}

std::vector<const Field*> FindAlong(const Schema& schema, std::span<const std::string> parts) {
  std::vector<const Field*> path;
  for (const std::string& part : parts) {
    if (!path.empty() && path.back()->type.id != TypeId::kStruct) return {};
    path.push_back(FindAmong(path.empty() ? schema.fields : path.back()->type.fields, part));
    if (path.back() == nullptr) return {};
  }
  return path;
}

void CheckNamesDiffer(const FullName& table, const std::vector<Field>& fields) {
  std::map<std::string, std::string_view> seen;
  for (const Field& field : fields) {
    if (const auto [earlier, is_new] = seen.emplace(ToLower(field.name), field.name); !is_new) {
      Fail(ErrorKind::kUsage, "the rows of {} cannot be changed, as SQL cannot tell {} from {}. Rename one",
           ToString(table.table), Quote(earlier->second), Quote(field.name));
    }
    if (field.type.id == TypeId::kStruct) CheckNamesDiffer(table, field.type.fields);
  }
}

}  // namespace

const Snapshot* WriteDestination::head() const { return HeadToWrite(table.metadata(), snapshot.branch); }

ReadBasis WriteDestination::Basis(Expression filter, Isolation isolation) const {
  const Snapshot* read = HeadToWrite(*committed, snapshot.branch);
  return {.snapshot = read != nullptr ? std::optional(read->id) : std::nullopt,
          .filter = std::move(filter),
          .isolation = isolation,
          .saw_transaction = true};
}

WriteDestination FindDestination(Scope& scope, const Statement& statement, const TargetForm& target) {
  WriteDestination to = FindTableOrBranch(scope, statement, target.name);
  scope.transaction.CheckCanChange(scope, to.name);
  const Table original = scope.transaction.Original(scope, to.name);
  to.committed = original.exists() ? original.version().metadata : std::make_shared<TableMetadata>();
  to.properties = to.table.metadata().properties;
  ApplyHints(statement, target.hints, to);
  if (const std::string id = GetString(scope.settings, "spark.wap.id");
      !id.empty() && GetBoolean(to.properties, "write.wap.enabled", false)) {
    to.snapshot.summary[std::string(kWapIdKey)] = id;
    to.snapshot.stage_only = true;
  }
  to.head();  // Refuses a tag.
  NameForQueries(target, to);
  return to;
}

void WriteJob::Read(const EngineText& query, const Schema& columns,
                    const std::function<void(const Batch&)>& consume) const {
  RowsOnlySink sink(consume);
  engine.Run(query, columns, sink);
}

void WriteJob::Apply(Change change, std::vector<std::shared_ptr<NewFiles>> files) const {
  CheckInterrupt(scope);
  scope.transaction.Apply(
      scope, to.name,
      [change = std::move(change), files = std::move(files), planned = to.table.version().metadata](Attempt& attempt) {
        RequireFilesStillFit(*planned, attempt);
        change(attempt);
        for (const auto& written : files) attempt.Refer(written);
      });
}

void WriteJob::CheckColumnsCanBeNamed() const { CheckNamesDiffer(to.name, to.schema().fields); }

std::vector<const Field*> WriteJob::FieldsAlong(const NameAt& name) const {
  std::vector<const Field*> path;
  if (FoldName(Backticked(name.parts[0])) == FoldName(to.qualifier)) {
    path = FindAlong(to.schema(), std::span(name.parts).subspan(1));
  }
  if (path.empty()) path = FindAlong(to.schema(), name.parts);
  if (path.empty()) {
    statement.FailAt(name.offset, Format("{} has no column {}", ToString(to.name.table), Quote(Join(name.parts, "."))));
  }
  return path;
}

const Field& WriteJob::Column(const NameAt& name) const {
  const std::vector<const Field*> path = FieldsAlong(name);
  if (path.size() > 1) statement.FailAt(name.offset, "expected a whole column, not a field of one");
  return *path[0];
}

void CheckInterrupt(const Scope& scope) {
  if (scope.interrupted) Fail(ErrorKind::kInvalid, "the statement was interrupted");
}

}  // namespace calve
