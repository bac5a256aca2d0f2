#pragma once

#include <memory>
#include <string>

#include "catalog/config.h"
#include "sql/result_sink.h"
#include "sql/text/statement.h"

namespace calve {

struct SqlOptions {
  CatalogConfig catalog;  // The one that is current at the start.
  int64_t memory_limit = int64_t{1} << 30;
  std::string spill_folder;
};

// Runs statements one after another. Use from one thread at a time. A transaction left open is rolled back.
class SqlSession {
 public:
  SqlSession(SqlOptions options, Runtime runtime);
  ~SqlSession();

  // A statement that fails changes nothing, unless the error is kOutcomeUnknown or it is a streaming statement, which
  // keeps the checkpoints that it has committed.
  void Execute(const Statement& statement, ResultSink& sink);

  // Ends the running statement. For any thread or a signal handler.
  void Interrupt() noexcept;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
