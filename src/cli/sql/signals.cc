#include "cli/sql/signals.h"

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>

namespace calve {
namespace {

// NOLINTBEGIN(*-non-const-global-variables): a signal handler can reach nothing else.
std::atomic<SqlSession*> signalled_session = nullptr;
std::atomic<int> pending_signal = 0;
std::atomic<time_t> pending_since = 0;
// NOLINTEND(*-non-const-global-variables)

void OnStatementSignal(int signal) {
  const time_t now = time(nullptr);
  if (pending_signal == 0) pending_since = now;
  if (pending_signal != SIGTERM) pending_signal = signal;
  // Wrappers such as timeout(1) deliver one signal twice, so a repeat counts only after a moment.
  if (signal == SIGINT && now - pending_since > 1) _exit(128 + signal);
  if (SqlSession* session = signalled_session) session->Interrupt();
}

}  // namespace

StatementSignals::StatementSignals(SqlSession& session) {
  signalled_session = &session;
  struct sigaction action{};
  action.sa_handler = OnStatementSignal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

StatementSignals::~StatementSignals() { signalled_session = nullptr; }

int StatementSignals::received() { return pending_signal; }

void StatementSignals::ForgetInterrupt() {
  int expected = SIGINT;
  if (pending_signal.compare_exchange_strong(expected, 0)) signalled_session.load()->Resume();
}

bool StatementSignals::AwaitInput() {
  // Another thread may take the signal, so the wait ends now and then to look.
  constexpr int kLookMillis = 200;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  while (pending_signal == 0) {
    if (poll(&input, 1, kLookMillis) > 0) return pending_signal == 0;
  }
  return false;
}

}  // namespace calve
