#include <algorithm>
#include <utility>

#include "base/log.h"
#include "sql/streaming/bound_query.h"
#include "sql/streaming/jobs/identity.h"
#include "sql/streaming/jobs/job.h"
#include "sql/streaming/jobs/session_state.h"
#include "sql/streaming/query_hooks.h"
#include "stream/ingest_run.h"
#include "stream/monitor/patient_catalog.h"
#include "table/change/schema_changes.h"

namespace calve {
namespace {

Sink SinkOf(const Table& table, const JobRequest& request) {
  const auto fail = [&](std::string_view problem) { request.statement.FailAt(request.target_offset, problem); };
  Sink sink{.label = table.Label(), .schema = table.metadata().schema()};
  const std::vector<Field>& fields = sink.schema.fields;
  for (const std::string& name : request.columns) {
    const Field* named = sink.schema.FindField(name);
    const auto field = std::ranges::find(fields, named != nullptr ? named->id : 0, &Field::id);
    if (field == fields.end() || IsCalveColumn(name)) fail(Format("{} has no column {}", sink.label, Quote(name)));
    if (std::ranges::contains(sink.columns, field - fields.begin())) fail(Format("{} is named twice", Quote(name)));
    sink.columns.push_back(field - fields.begin());
  }
  for (size_t at = 0; at < fields.size(); ++at) {
    if (!fields[at].required || !IsNull(fields[at].write_default) || std::ranges::contains(sink.columns, at)) continue;
    fail(Format("the column {} is NOT NULL, and the query gives it no value", Quote(fields[at].name)));
  }
  return sink;
}

// From now on they are known by name, so that the table may gain others.
void NameColumns(const Table& table, const Schema& results, JobRequest& request) {
  if (request.columns.empty()) {
    for (const Field& field : request.by_name ? results.fields : table.metadata().schema().fields) {
      if (!IsCalveColumn(field.name)) request.columns.push_back(field.name);
    }
  }
  const auto given =
      std::ranges::count_if(results.fields, [](const Field& field) { return !IsCalveColumn(field.name); });
  if (given == std::ssize(request.columns)) return;
  request.statement.FailAt(request.target_offset, Format("{} takes {}, but the query gives {}", table.Label(),
                                                         Plural(std::ssize(request.columns), "column"), given));
}

class TableJob final : public StreamJob {
 public:
  TableJob(Scope& scope, Engine& engine, JobRequest request)
      : scope_(scope),
        request_(std::move(request)),
        target_(scope.Resolve(request_.target)),
        session_(CopySessionState(engine, request_.reading.sql)) {
    const StreamSource& source = request_.reading.source;
    writes = Folded(target_);
    reads = request_.reading.looked_up;
    if (std::ranges::contains(reads, writes)) {
      RefuseQuery("it looks up the table that it writes, and so its rows would depend on when it commits");
    }
    if (source.table) reads.push_back(Folded(*source.table));
    is_bounded = source.is_bounded || request_.settings.is_batch;
    const Table table = Table::Load(TargetCatalog(), target_.table, scope.runtime);
    label = table.Label();
    NameColumns(table, engine.Describe(request_.reading.original), request_);
    const Sink sink = SinkOf(table, request_);
    const StreamPlan plan = PlanStream(*MakeEngine(), request_.reading, sink);
    if (plan.key.empty() && request_.needs_key)
      Fail(ErrorKind::kUsage, "upserts need a PRIMARY KEY, and {} has none", label);
    if (!plan.key.empty() && table.metadata().format_version < 2) {
      Fail(ErrorKind::kUsage, "rows can be replaced by key only from format version 2 on, and {} has version 1", label);
    }
    fingerprint_ = FingerprintOf(request_, sink, session_);
    stream = StreamNameOf(request_, fingerprint_);
    CheckResumption(scope, request_, table, stream, fingerprint_, plan.is_aggregate);
    plan_ = plan;
  }

  bool Run(IngestMonitor& monitor, int share) override {
    const auto catalog = std::make_shared<PatientCatalog>(TargetCatalog(), scope_.runtime, monitor, !is_bounded);
    Table table = Table::Load(catalog, target_.table, scope_.runtime);
    while (true) {
      FitPlanTo(table);
      try {
        return RunPlan(table, monitor, share);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kConflict || monitor.stopping()) throw;
        table.Refresh();
        if (table.metadata().schema().SameColumns(plan_.output)) throw;
      }
    }
  }

 private:
  const std::shared_ptr<Catalog>& TargetCatalog() const { return scope_.CatalogNamed(target_.catalog).catalog; }

  std::unique_ptr<BatchQuery> MakeEngine() const {
    auto engine = std::make_unique<BatchQuery>(scope_);
    for (const std::string& statement : session_) engine->Execute(statement);
    return engine;
  }

  // Gives the table the columns of the plan's state, and plans again whenever its columns have changed.
  void FitPlanTo(Table& table) {
    while (!table.metadata().schema().SameColumns(plan_.output) || !plan_.missing_columns.empty()) {
      if (table.metadata().schema().SameColumns(plan_.output)) {
        std::vector<ColumnEdit> edits;
        edits.reserve(plan_.missing_columns.size());
        for (const Field& field : plan_.missing_columns) edits.emplace_back(column::Add{.field = field});
        Commit(table, AlterColumns(std::move(edits)));
      }
      plan_ = PlanStream(*MakeEngine(), request_.reading, SinkOf(table, request_));
    }
  }

  bool RunPlan(const Table& table, IngestMonitor& monitor, int share) const {
    StreamSource source = request_.reading.source;
    if (source.feed) source.feed->needs_old_rows = plan_.needs_old_rows;
    StreamQuery query = MakeStreamQuery(plan_, source, scope_, [this] { return MakeEngine(); });
    query.notes[std::string(kQueryPropertyPrefix) + stream] = fingerprint_;

    IngestOptions options = source.options;
    options.query = std::make_shared<StreamQuery>(std::move(query));
    options.table = table.name();
    options.stream = stream;
    options.follow = !is_bounded;
    options.checkpoint_interval = request_.settings.checkpoint_interval;
    options.checkpoint_rows = request_.settings.checkpoint_rows;
    options.memory_limit = scope_.memory_limit / share;
    options.spill_folder = scope_.spill_folder;
    if (request_.settings.keeps_dead_letters) options.on_error = OnError::kDeadLetter;
    if (options.format.images) options.format.images->needs_old_rows = plan_.needs_old_rows;
    if (options.format.images && source.key.empty()) options.format.images->key = plan_.source_key;
    AddPayloadDecoder(source, scope_.runtime, monitor, options);

    const auto announce = [&](const PositionBook& positions) {
      const bool resumes = !positions.all().empty() || !positions.topics().empty();
      Log(LogLevel::kNotice,
          Format("{} from {}: stream {} {}", label, source.label, Quote(stream), resumes ? "resumes" : "starts"));
    };
    return RunIngest(table, OpenStreamSource(scope_, source, options, table), options, monitor, announce);
  }

  Scope& scope_;
  JobRequest request_;
  FullName target_;
  std::vector<std::string> session_;
  std::string fingerprint_;
  StreamPlan plan_;
};

}  // namespace

std::unique_ptr<StreamJob> PlanTableJob(Scope& scope, Engine& engine, JobRequest request) {
  return std::make_unique<TableJob>(scope, engine, std::move(request));
}

}  // namespace calve
