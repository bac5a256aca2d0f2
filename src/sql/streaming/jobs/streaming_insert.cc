#include "sql/streaming/jobs/streaming_insert.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/log.h"
#include "sql/connectors/connector_table.h"
#include "sql/streaming/bound_query.h"
#include "sql/streaming/jobs/job.h"
#include "sql/text/place.h"
#include "sql/write/forms.h"
#include "sql/write/write.h"

namespace calve {
namespace {

// EXECUTE STATEMENT SET BEGIN INSERT ...; INSERT ...; END, or EXECUTE INSERT ...
std::optional<std::vector<Statement>> MembersOfSet(const Statement& statement) {
  SqlTokens tokens = TokensOf(statement);
  const bool executes = tokens.TakeIf("EXECUTE");
  if (executes && tokens.Peek().Is("INSERT")) return std::vector{statement.Slice(tokens.Peek().offset)};
  if (!executes || !tokens.TakeWords({"STATEMENT", "SET"})) return std::nullopt;
  tokens.Expect("BEGIN");
  std::vector<Statement> members;
  do {
    if (!tokens.Peek().Is("INSERT"))
      tokens.FailAt(tokens.Peek(), "a statement set holds INSERT statements, and then END");
    const size_t begin = tokens.Peek().offset;
    while (!tokens.at_end() && !tokens.Peek().Is(";")) tokens.Take();
    members.push_back(statement.Slice(begin, tokens.Peek().offset));
    tokens.Expect(";");
  } while (!tokens.TakeIf("END"));
  tokens.ExpectEnd();
  return members;
}

// A table with a key takes upserts anyway.
bool AsksForUpserts(const Properties::value_type& option) {
  return option.first == "upsert-enabled" && ToLower(option.second) == "true";
}

// With any WITH clause that stands before the INSERT.
Statement QueryOf(const Statement& statement, TextSpan with, TextSpan query) {
  if (with.empty()) return statement.Slice(query.begin, query.end);
  Statement joined = statement;
  Blank(joined, with.end, query.begin);
  return joined.Slice(with.begin, query.end);
}

// Plans the INSERTs of one statement.
class JobPlanner {
 public:
  JobPlanner(const StatementRun& run, const std::vector<Statement>& members) : run_(run) {
    for (const Statement& member : members) {
      const std::optional<NameAt> target = FindWriteTarget(member);
      if (!target || FindConnectorTable(run.scope, target->parts)) continue;
      ++writers_[Folded(run.scope.Resolve(target->parts))];
    }
  }

  // Null for one that is to run as a batch.
  std::unique_ptr<StreamJob> Plan(const Statement& statement) {
    const std::optional<NameAt> target = FindWriteTarget(statement);
    if (!target || !MayReadStream(run_.scope, statement)) return nullptr;
    const WriteForm form = ParseWrite(statement);
    const auto* insert = std::get_if<InsertForm>(&form.body);
    const bool is_to_connector = FindConnectorTable(run_.scope, target->parts) != nullptr;
    if (insert == nullptr || insert->overwrite || insert->query.empty()) return nullptr;
    const Statement query = QueryOf(statement, form.with, insert->query);
    std::optional<StreamReading> reading = FindStream(run_.scope, run_.engine(), query);
    if (!reading && !is_to_connector) return nullptr;

    JobRequest request{.statement = statement,
                       .target = target->parts,
                       .target_offset = target->offset,
                       .by_name = insert->by_name,
                       .query = query,
                       .reading = std::move(reading).value_or(StreamReading()),
                       .settings = ReadStreamSettings(run_.scope.settings)};
    for (const NameAt& column : insert->columns) request.columns.push_back(Join(column.parts, "."));
    const bool is_plain = insert->partition.empty() && std::ranges::all_of(form.target.hints.values, AsksForUpserts);
    if (is_to_connector) {
      request.reading.copies_table &= is_plain && !run_.scope.transaction.is_open();
      return PlanPublishJob(run_.scope, request);
    }
    const StreamSource source = request.reading.source;
    const bool may_be_batch = !source.feed && (source.is_static || request.settings.is_batch);
    request.shares_target = writers_[Folded(run_.scope.Resolve(request.target))] > 1;
    request.earlier_alike =
        alike_[{run_.scope.Resolve(request.target), request.settings.name.value_or(source.identity)}]++;
    try {
      if (run_.scope.transaction.is_open())
        RefuseQuery("it commits as it goes, and so cannot be part of a transaction");
      if (!is_plain) RefuseQuery("it has a PARTITION clause, or options for its table");
      request.needs_key = !form.target.hints.values.empty();
      return PlanTableJob(run_.scope, run_.engine(), std::move(request));
    } catch (const Error& error) {
      const std::optional<std::string> reason = ReasonOfRefusal(error);
      if (!reason) throw;
      if (!may_be_batch) throw Error(error.kind(), DescribeFault(statement, insert->query.begin, error.what()));
      Log(LogLevel::kNotice,
          Format("This INSERT runs as a batch, which keeps no position in {} and reads all of it each time, because {}",
                 source.label, *reason));
    }
    return nullptr;
  }

 private:
  const StatementRun& run_;
  std::map<FullName, int> writers_;
  std::map<std::pair<FullName, std::string>, int> alike_;
};

}  // namespace

bool RunStreamingInsert(const StatementRun& run) {
  std::optional<std::vector<Statement>> members = MembersOfSet(run.statement);
  const bool is_set = members.has_value();
  if (!is_set) members.emplace();
  JobPlanner planner(run, *members);
  if (!is_set) members->push_back(run.statement);
  std::vector<std::unique_ptr<StreamJob>> jobs;
  std::vector<Statement> batches;
  for (const Statement& statement : *members) {
    std::unique_ptr<StreamJob> job = planner.Plan(statement);
    job ? jobs.push_back(std::move(job)) : batches.push_back(statement);
  }
  if (!is_set && jobs.empty()) return false;
  for (const Statement& statement : batches) {
    run.scope.transaction.EndStatement();
    if (!RunWrite(run.scope, run.engine(), statement, run.sink))
      statement.FailAt(0, "this INSERT is not into a table of a catalog");
  }
  RunJobs(run.scope, std::move(jobs), run.sink);
  return true;
}

}  // namespace calve
