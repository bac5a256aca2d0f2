#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/config.h"
#include "sql/engine/row_source.h"
#include "sql/result_sink.h"
#include "sql/text/statement.h"

namespace calve {

struct SqlOptions {
  CatalogConfig catalog;                   // The one that is current at the start.
  std::optional<std::string> config_file;  // As --config, for the catalogs that statements name.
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

  // Until it is withdrawn, the one-part name means these rows. kAlreadyExists if something temporary has the name.
  void Offer(const std::string& name, RowSource rows);
  void Withdraw(const std::string& name);

  // Setting it, from any thread or a signal handler, ends the running statement or, if there is none, the next. The
  // end of a statement clears it.
  std::atomic<bool>& interrupted();

  // The words that may stand at the end of `text`, a statement so far, as it would spell them. Never fails.
  std::vector<std::string> Complete(const std::string& text);

  // The current catalog and namespace, as "lake.db".
  std::string Position() const;
  bool in_transaction() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
