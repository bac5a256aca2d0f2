#pragma once

#include "sql/session.h"

namespace calve {

// While it lives, SIGINT and SIGTERM interrupt the session's statement and do not end the process. A second Ctrl-C
// that finds the first unanswered does end it.
class StatementSignals {
 public:
  explicit StatementSignals(SqlSession& session);
  ~StatementSignals();
  StatementSignals(const StatementSignals&) = delete;
  StatementSignals& operator=(const StatementSignals&) = delete;

  // The signal that came, or 0. SIGTERM wins over SIGINT.
  static int received();

  // Makes it as if no Ctrl-C had come.
  static void ForgetInterrupt();

  // Waits until standard input can be read; false if a signal comes first.
  static bool AwaitInput();
};

}  // namespace calve
