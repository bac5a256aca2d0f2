#include "sql/session.h"

#include <utility>

#include "base/error.h"
#include "sql/dispatch.h"
#include "sql/statements/catalog_options.h"
#include "sql/statements/objects.h"
#include "sql/statements/show/completion.h"
#include "sql/text/place.h"

namespace calve {

class SqlSession::State {
 public:
  Engine& StartedEngine() {
    if (!engine_) engine_ = std::make_unique<Engine>(scope);
    return *engine_;
  }

  void EndStatement() {
    scope.transaction.EndStatement();
    scope.interrupted = false;
  }

  Scope scope;

 private:
  std::unique_ptr<Engine> engine_;
};

SqlSession::SqlSession(SqlOptions options, Runtime runtime) : state_(std::make_unique<State>()) {
  Scope& scope = state_->scope;
  scope.runtime = std::move(runtime);
  scope.memory_limit = options.memory_limit;
  scope.spill_folder = std::move(options.spill_folder);
  scope.config_file = std::move(options.config_file);
  scope.current_catalog = options.catalog.name;
  scope.current_space = AddCatalog(scope, scope.current_catalog, std::move(options.catalog)).default_space;
}

SqlSession::~SqlSession() = default;

void SqlSession::Execute(const Statement& statement, ResultSink& sink) {
  try {
    OpenMentionedCatalogs(state_->scope, statement);
    Dispatch({.statement = statement, .scope = state_->scope, .sink = sink, .engine = [this]() -> Engine& {
                return state_->StartedEngine();
              }});
  } catch (const Error& error) {
    state_->EndStatement();
    if (ShowsPlace(error.what())) throw;
    throw Error(error.kind(), DescribeFault(statement, 0, error.what()));
  } catch (...) {
    state_->EndStatement();
    throw;
  }
  state_->EndStatement();
}

void SqlSession::Offer(const std::string& name, RowSource rows) {
  Scope& scope = state_->scope;
  if (IsTemporaryName(scope, {name})) {
    Fail(ErrorKind::kAlreadyExists, "a temporary table or view is named {} already", Quote(name));
  }
  state_->StartedEngine().Offer(name, std::move(rows));
  scope.temporaries[FoldName(name)] = {.name = name, .is_view = true};
}

void SqlSession::Withdraw(const std::string& name) {
  state_->scope.temporaries.erase(FoldName(name));
  state_->StartedEngine().Withdraw(name);
}

std::atomic<bool>& SqlSession::interrupted() { return state_->scope.interrupted; }

std::vector<std::string> SqlSession::Complete(const std::string& text) { return CompletionsOf(state_->scope, text); }

std::string SqlSession::Position() const {
  return Format("{}.{}", state_->scope.current_catalog, NamespaceToString(state_->scope.current_space));
}

bool SqlSession::in_transaction() const { return state_->scope.transaction.is_open(); }

}  // namespace calve
