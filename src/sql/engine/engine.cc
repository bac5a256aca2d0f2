#include "sql/engine/engine.h"

#include <condition_variable>
#include <duckdb.hpp>
#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/execution/executor.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/parser/keyword_helper.hpp>
#include <mutex>
#include <thread>

#include "sql/connectors/connector_rows.h"
#include "sql/engine/catalog/bound_catalog.h"
#include "sql/engine/convert/batch_builder.h"
#include "sql/engine/convert/types.h"
#include "sql/engine/database.h"
#include "sql/engine/errors.h"
#include "sql/engine/names.h"
#include "sql/engine/table_refs.h"
#include "sql/scan/source_scan.h"

namespace calve {
namespace {

std::string QuoteForEngine(const std::string& text, char quote) {
  return duckdb::KeywordHelper::WriteQuoted(text, quote);
}

// While it lives, passes the scope's flag on to DuckDB. A signal handler can set the flag but wake no thread.
std::jthread RelayInterrupts(const Scope& scope, duckdb::Connection& connection) {
  return std::jthread([&scope, &connection](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any stopped;
    for (std::unique_lock lock(mutex); !stop.stop_requested();) {
      if (scope.interrupted) connection.Interrupt();
      stopped.wait_for(lock, stop, Milliseconds(20), [] { return false; });
    }
  });
}

// Gives DuckDB's exceptions as Errors.
template <typename Work>
auto OutsideEngine(const EngineText* statement, const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw FromEngineError(duckdb::ErrorData(error), statement);
  }
}

// An error in one of DuckDB's threads interrupts the others. A fetch that meets the interrupt first reports only that,
// and discards the error. So the waiting is done here, where the error can still be had.
void AwaitChunk(duckdb::QueryResult& result, const EngineText& text) {
  if (result.type != duckdb::QueryResultType::STREAM_RESULT) return;
  auto& stream = result.Cast<duckdb::StreamQueryResult>();
  const duckdb::shared_ptr<duckdb::ClientContext> context = stream.context;
  try {
    for (auto state = stream.ExecuteTask(); !duckdb::StreamQueryResult::IsChunkReady(state);
         state = stream.ExecuteTask()) {
      if (state == duckdb::StreamExecutionResult::BLOCKED) stream.WaitForTask();
    }
  } catch (const duckdb::InterruptException&) {
    if (!context->GetExecutor().HasError()) throw;
    duckdb::ErrorData error = context->GetExecutor().GetError();
    context->ProcessError(error, context->GetCurrentQuery());
    throw FromEngineError(error, &text);
  }
  if (result.HasError()) throw FromEngineError(result.GetErrorObject(), &text);
}

std::string_view PastTenseOf(duckdb::StatementType type) {
  if (type == duckdb::StatementType::DELETE_STATEMENT) return "deleted";
  if (type == duckdb::StatementType::UPDATE_STATEMENT) return "updated";
  return "written";
}

}  // namespace

class Engine::State {
 public:
  explicit State(Scope& scope) : scope_(&scope), database_(OpenDatabase(scope)), connection_(*database_) {
    duckdb::ExtensionLoader loader(*database_->instance, "calve");
    loader.RegisterFunction(NamedSourceFunction(sources_));
    // The same script gives the same rows on every machine.
    Command("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET errors_as_json = true");
  }

  void Run(const EngineText& text, const Schema* as, ResultSink& sink) {
    const std::jthread relay = RelayInterrupts(*scope_, connection_);
    const auto result = connection_.SendQuery(Parse(text));
    try {
      if (result->HasError()) throw FromEngineError(result->GetErrorObject(), &text);
      Deliver(text, *result, as, sink);
    } catch (...) {
      // DuckDB's threads go on with an unfinished result until the next statement.
      connection_.context->CancelTransaction();
      throw;
    }
  }

  Schema Describe(const EngineText& query) {
    const auto prepared = connection_.Prepare(Parse(query));
    if (prepared->HasError()) throw FromEngineError(prepared->GetErrorObject(), &query);
    return SchemaOfColumns(prepared->GetNames(), prepared->GetTypes());
  }

  void Offer(const std::string& name, RowSource source) {
    const bool is_new = sources_.insert_or_assign(name, std::make_shared<SharedSource>(std::move(source))).second;
    if (!is_new) return;
    Command(Format("CREATE OR REPLACE TEMP VIEW {} AS FROM {}({})", QuoteForEngine(name, '"'), kNamedSourceFunction,
                   QuoteForEngine(name, '\'')));
  }

  void Withdraw(const std::string& name) {
    sources_.erase(name);
    Command(Format("DROP VIEW IF EXISTS temp.main.{}", QuoteForEngine(name, '"')));
  }

  duckdb::Connection& connection() { return connection_; }

 private:
  void Command(const std::string& sql) {
    const auto result = connection_.Query(sql);
    if (result->HasError()) throw FromEngineError(result->GetErrorObject());
  }

  // DuckDB makes several statements of some, such as PIVOT. This runs all but the last.
  duckdb::unique_ptr<duckdb::SQLStatement> Parse(const EngineText& text) {
    FollowScope();
    auto statements = connection_.ExtractStatements(text.text);
    if (statements.empty()) text.source.FailAt(0, "expected a statement");
    for (const auto& statement : statements) {
      if (const auto refusal = RefusalOf(*statement)) text.source.FailAt(0, *refusal);
      ResolveTableNames(*scope_, *statement);
    }
    for (size_t at = 0; at + 1 < statements.size(); ++at) {
      const auto result = connection_.Query(std::move(statements[at]));
      if (result->HasError()) throw FromEngineError(result->GetErrorObject(), &text);
    }
    return std::move(statements.back());
  }

  void Deliver(const EngineText& text, duckdb::QueryResult& result, const Schema* as, ResultSink& sink) const {
    const auto next = [&] {
      AwaitChunk(result, text);
      auto chunk = result.FetchRaw();
      if (result.HasError()) throw FromEngineError(result.GetErrorObject(), &text);
      return chunk && chunk->size() > 0 ? std::move(chunk) : nullptr;
    };
    auto chunk = next();
    if (result.properties.return_type != duckdb::StatementReturnType::QUERY_RESULT) {
      if (chunk && result.properties.return_type == duckdb::StatementReturnType::CHANGED_ROWS) {
        const auto rows = chunk->GetValue(0, 0).GetValue<int64_t>();
        sink.Remark(Format("{} {}", Plural(rows, "row"), PastTenseOf(result.statement_type)));
      }
      while (chunk) chunk = next();
      return;
    }
    const Schema schema = as != nullptr ? *as : SchemaOfColumns(result.names, result.types);
    if (schema.fields.size() != result.types.size()) {
      text.source.FailAt(0, Format("the query gives {}, but must give {}", Plural(std::ssize(result.types), "column"),
                                   schema.fields.size()));
    }
    BatchBuilder builder(*connection_.context, schema);
    if (chunk) builder.Append(*chunk);
    sink.Begin(schema);
    while (chunk && (chunk = next())) {
      if (builder.is_full()) sink.Rows(builder.Finish());
      builder.Append(*chunk);
    }
    if (builder.rows() > 0) sink.Rows(builder.Finish());
    sink.End();
  }

  void FollowScope() {
    duckdb::CatalogSearchPath& path = *duckdb::ClientData::Get(*connection_.context).catalog_search_path;
    path.Reset();  // The current catalog cannot be detached.
    FollowCatalogs();
    FollowConnectorTables();
    if (!scope_->catalogs.contains(scope_->current_catalog)) return;
    const Namespace& space = scope_->current_space;
    path.Set({AttachedName(*scope_, scope_->current_catalog),
              space.empty() ? std::string(kNoNamespace) : NamespaceToString(space)},
             duckdb::CatalogSetPathType::SET_DIRECTLY);
  }

  void FollowConnectorTables() {
    for (const auto& [name, table] : connector_tables_) {
      if (!scope_->connector_tables.contains(name) || scope_->connector_tables.at(name) != table) Withdraw(name);
    }
    connector_tables_ = scope_->connector_tables;
    for (const auto& [name, table] : connector_tables_) {
      if (!sources_.contains(name)) Offer(name, ConnectorRows(*scope_, table));
    }
  }

  void FollowCatalogs() {
    std::erase_if(attached_, [&](const auto& entry) {
      const auto& [catalog, name] = entry;
      if (scope_->catalogs.contains(catalog) && AttachedName(*scope_, catalog) == name) return false;
      Command(Format("DETACH {}", QuoteForEngine(name, '"')));
      return true;
    });
    for (const auto& [catalog, opened] : scope_->catalogs) {
      if (attached_.contains(catalog)) continue;
      const std::string name = AttachedName(*scope_, catalog);
      Command(Format("ATTACH ':memory:' AS {} (TYPE {})", QuoteForEngine(name, '"'), kCatalogType));
      attached_[catalog] = name;
    }
  }

  Scope* scope_;
  NamedSources sources_;
  decltype(Scope::connector_tables) connector_tables_;  // Those that have been offered.
  std::map<std::string, std::string> attached_;         // DuckDB's name for each catalog.
  std::unique_ptr<duckdb::DuckDB> database_;
  duckdb::Connection connection_;
};

Engine::Engine(Scope& scope) : state_(OutsideEngine(nullptr, [&] { return std::make_unique<State>(scope); })) {}

Engine::~Engine() = default;

void Engine::Run(const EngineText& statement, ResultSink& sink) {
  OutsideEngine(&statement, [&] { state_->Run(statement, nullptr, sink); });
}

void Engine::Run(const EngineText& query, const Schema& as, ResultSink& sink) {
  OutsideEngine(&query, [&] { state_->Run(query, &as, sink); });
}

Schema Engine::Describe(const EngineText& query) {
  return OutsideEngine(&query, [&] { return state_->Describe(query); });
}

void Engine::Offer(const std::string& name, RowSource source) { state_->Offer(name, std::move(source)); }

void Engine::Withdraw(const std::string& name) { state_->Withdraw(name); }

duckdb::Connection& Engine::connection() { return state_->connection(); }

}  // namespace calve
