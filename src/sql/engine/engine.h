#pragma once

#include <memory>
#include <string>

#include "sql/engine/row_source.h"
#include "sql/result_sink.h"
#include "sql/scope.h"
#include "sql/text/statement.h"

namespace duckdb {
class Connection;
}

namespace calve {

// DuckDB, with the scope's catalogs bound to it. It follows the scope: a catalog, a namespace or a connector table that
// is there when a statement starts is seen by it. It reaches no network and loads no extension.
class Engine {
 public:
  explicit Engine(Scope& scope);
  ~Engine();

  // Errors are calve::Error, and point at the place in the user's text. Ends soon after scope.interrupted is set.
  void Run(const EngineText& statement, ResultSink& sink);

  // The same for a query whose columns are cast, by position, to those of `as`. Nulls are not checked.
  void Run(const EngineText& query, const Schema& as, ResultSink& sink);

  // The columns that a query would give.
  Schema Describe(const EngineText& query);

  // From now on the one-part name means these rows, before any table of a catalog.
  void Offer(const std::string& name, RowSource source);
  void Withdraw(const std::string& name);

  duckdb::Connection& connection();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
