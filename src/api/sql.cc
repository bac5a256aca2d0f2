#include "api/streams.h"
#include "base/log.h"
#include "data/foreign/foreign_schema.h"
#include "maintenance/compaction/work_limits.h"
#include "spec/schema.h"
#include "sql/text/script.h"

namespace calve::api {
namespace {

struct HeldResult final : ResultSink {
  void Begin(const Schema& columns) override { schema = columns; }
  void Rows(const Batch& batch) override { batches.push_back(batch); }
  void End() override {}
  void Remark(const std::string& text) override { Log(LogLevel::kNotice, text); }

  Schema schema;
  std::vector<Batch> batches;
};

// In memory, since a statement may read its source more than once.
RowSource HeldSource(InputStream& input, Interrupts& interrupts) {
  const Schema schema = WithOptionalColumns(SchemaOfForeign(input.schema(), TimeUnits::kAsDeclared));
  const auto batches = std::make_shared<const std::vector<Batch>>(input.ReadAll(schema, interrupts));
  const auto open = [batches]() -> std::move_only_function<Batch()> {
    return [batches, next = size_t{0}]() mutable { return next < batches->size() ? (*batches)[next++] : nullptr; };
  };
  return {.schema = schema, .open = open};
}

// Names that a session knows while this lives.
class OfferedSources {
 public:
  explicit OfferedSources(SqlSession& session) : session_(session) {}
  OfferedSources(const OfferedSources&) = delete;
  OfferedSources& operator=(const OfferedSources&) = delete;
  ~OfferedSources() {
    for (const std::string& name : names_) {
      try {
        session_.Withdraw(name);
      } catch (const std::exception& error) {
        Log(LogLevel::kWarning, error.what());
      }
    }
  }

  void Add(const std::string& name, RowSource source) {
    session_.Offer(name, std::move(source));
    names_.push_back(name);
  }

 private:
  SqlSession& session_;
  std::vector<std::string> names_;
};

// `inherited` says whether a transaction from before these statements is open, and is kept up to date.
HeldResult RunStatements(SqlSession& session, const std::string& text, bool& inherited) {
  ScriptSplitter splitter;
  splitter.Feed(text);
  HeldResult last;
  const auto run = [&](const Statement& statement) {
    if (session.interrupted()) throw WorkStopped();
    last = {};
    session.Execute(statement, last);
    inherited = inherited && session.in_transaction();
  };
  while (const std::optional<Statement> statement = splitter.Next()) run(*statement);
  if (const std::optional<Statement> statement = splitter.Finish()) run(*statement);
  return last;
}

SqlSession& SessionOf(CatalogState& state) {
  if (state.session) return *state.session;
  const Context& context = state.context;
  return state.session.emplace(
      SqlOptions{.catalog = context.Config(), .config_file = context.choice.config, .memory_limit = state.memory_limit},
      context.MakeRuntime());
}

}  // namespace

Rows Catalog::Sql(const std::string& text, const std::map<std::string, ArrowArrayStream*>& inputs) const {
  std::map<std::string, InputStream> streams;
  for (const auto& [name, stream] : inputs) streams.emplace(name, stream);
  Interrupts interrupts(state_->check_interrupt);
  std::map<std::string, RowSource> sources;
  for (auto& [name, stream] : streams) sources[name] = HeldSource(stream, interrupts);

  std::unique_lock turn(state_->session_mutex, std::defer_lock);
  while (!turn.try_lock_for(Milliseconds(50))) interrupts.Poll();
  SqlSession& session = SessionOf(*state_);
  session.interrupted() = false;
  OfferedSources offered(session);
  for (auto& [name, source] : sources) offered.Add(name, std::move(source));
  HeldResult result;
  bool inherited = session.in_transaction();
  try {
    interrupts.Run(session.interrupted(), [&] { result = RunStatements(session, text, inherited); });
  } catch (...) {
    // Its COMMIT will not come, and it would swallow the changes of later calls.
    session.interrupted() = false;
    if (session.in_transaction() && !inherited) RunStatements(session, "ROLLBACK", inherited);
    throw;
  }
  return RowsInMemory(std::move(result.schema), std::move(result.batches), state_->check_interrupt);
}

}  // namespace calve::api
