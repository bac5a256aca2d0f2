#include "sql/write/write.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "sql/statements/objects.h"
#include "sql/write/statements.h"
#include "sql/write/still_fits.h"
#include "table/commit/carried_progress.h"

namespace calve {
namespace {

// A statement is bound more than once and may be run again, and each time would take bytes out of a pipe.
void RefusePipes(const Statement& statement) {
  const SqlTokens tokens = TokensOf(statement);
  const std::vector<SqlToken>& all = tokens.all();
  for (size_t at = 2; at < all.size(); ++at) {
    const bool is_read = all[at - 1].Is("FROM") || all[at - 1].Is("JOIN") || all[at - 1].Is("USING") ||
                         (all[at - 1].Is("(") && ToLower(all[at - 2].text).starts_with("read_"));
    if (all[at].kind != SqlToken::Kind::kString || !is_read) continue;
    std::error_code ignored;
    if (!std::filesystem::is_other(all[at].text, ignored)) continue;
    statement.FailAt(all[at].offset, "a pipe can be read only once. Load it with `calve ingest`, or save it in a file");
  }
}

// `attempt` gives the remark, and sets the policy once it knows the table.
std::string RunUntilApplied(Scope& scope, const std::function<std::string(RetryPolicy&)>& attempt) {
  RetryPolicy policy;
  std::optional<Backoff> backoff;
  while (true) {
    try {
      return attempt(policy);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConflict || scope.transaction.is_open()) throw;
      policy.cancelled = [&scope] { return scope.interrupted.load(); };
      if (!backoff) backoff.emplace(policy, scope.runtime);
      if (!backoff->Wait()) throw error.At("other writers kept ruling the statement out, and it changed nothing");
    }
    scope.transaction.EndStatement();
  }
}

// The table as the change would leave it.
Table TryDefinition(Scope& scope, const FullName& name, const Change& define) {
  const std::optional<Table> old = scope.transaction.Find(scope, name);
  Attempt trial(old ? *old : scope.transaction.Original(scope, name), scope.runtime.random->PositiveId());
  define(trial);
  trial.storage().DeleteQuietly(trial.scratch());
  return trial.Preview();
}

std::optional<SnapshotId> HeadIdOf(const TableMetadata* table) {
  return table != nullptr && table->Head() != nullptr ? std::optional(table->Head()->id) : std::nullopt;
}

// The query may have read the rows that it replaces. So, as under an overwrite, streams keep their positions: starting
// again would double those rows.
Change DefineWithRows(const Table& original, Change define, const Table& planned, std::shared_ptr<NewFiles> written) {
  return [read = HeadIdOf(original.version().metadata.get()), define = std::move(define),
          planned = planned.version().metadata, written = std::move(written)](Attempt& attempt) {
    const CarriedProgress progress = FindProgress(attempt.metadata(), kMainBranch);
    define(attempt);
    if (HeadIdOf(attempt.table().version().metadata.get()) != read) {
      Fail(ErrorKind::kConflict, "another writer has changed {}", attempt.table().Label());
    }
    if (progress.doubt) {
      Fail(ErrorKind::kUsage, "the positions of the streams into {} are in doubt: {}. Run `calve stream reset` first",
           attempt.table().Label(), *progress.doubt);
    }
    RequireFilesStillFit(*planned, attempt);
    SnapshotTarget target;
    if (!progress.text.empty()) target.summary.emplace(kProgressKey, progress.text);
    if (!written->files().empty() || !progress.text.empty()) AppendFiles(written->files(), target)(attempt);
    attempt.Refer(written);
  };
}

}  // namespace

bool RunWrite(Scope& scope, Engine& engine, const Statement& statement, ResultSink& sink) {
  const std::optional<NameAt> target = FindWriteTarget(statement);
  if (!target) return false;
  const std::vector<std::string>& parts = target->parts;
  if (FindConnectorName(scope, parts) != nullptr) {
    statement.FailAt(target->offset, "a connector table cannot be changed in this way");
  }
  const bool may_be_temporary = parts.size() == 1 || ToLower(parts[0]) == "temp";
  if (const Temporary* temporary = may_be_temporary ? FindTemporary(scope, {parts.back()}) : nullptr) {
    if (!temporary->is_view) return false;
    statement.FailAt(target->offset, Format("{} is a view, and only a table can be changed", Quote(parts.back())));
  }

  const WriteForm form = ParseWrite(statement);
  RefusePipes(statement);
  sink.Remark(RunUntilApplied(scope, [&](RetryPolicy& policy) {
    const WriteJob job{.scope = scope,
                       .engine = engine,
                       .statement = statement,
                       .with = form.with,
                       .to = FindDestination(scope, statement, form.target)};
    policy = CommitRetryPolicy(job.to.table);
    return std::visit([&](const auto& body) { return Perform(job, body); }, form.body);
  }));
  return true;
}

void RunCreateAs(Scope& scope, Engine& engine, const FullName& name, const Statement& query,
                 const DefineFromColumns& define, ResultSink& sink) {
  RefusePipes(query);
  scope.transaction.CheckCanChange(scope, name);
  sink.Remark(RunUntilApplied(scope, [&](RetryPolicy& policy) {
    const Schema given = engine.Describe(ToEngineDialect(query, scope));
    const Change definition = define(given.fields);
    const Table planned = TryDefinition(scope, name, definition);
    policy = CommitRetryPolicy(planned);
    const WriteJob job{.scope = scope,
                       .engine = engine,
                       .statement = query,
                       .to = {.name = name, .table = planned, .properties = planned.metadata().properties}};
    const std::shared_ptr<NewFiles> written = WriteQueryRows(job);
    CheckInterrupt(scope);
    scope.transaction.Apply(scope, name,
                            DefineWithRows(scope.transaction.Original(scope, name), definition, planned, written));
    int64_t count = 0;
    for (const DataFile& file : written->files()) count += file.record_count;
    return Format("created {} with {}", ToString(name.table), Plural(count, "row"));
  }));
}

}  // namespace calve
