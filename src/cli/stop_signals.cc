#include "cli/stop_signals.h"

#include <unistd.h>

#include <csignal>
#include <ctime>

namespace calve {
namespace {

// NOLINTBEGIN(*-non-const-global-variables): a signal handler can reach nothing else.
std::atomic<std::atomic<bool>*> stop_flag = nullptr;
std::atomic<int> last_signal = 0;
std::atomic<time_t> first_signal_at = 0;
// NOLINTEND(*-non-const-global-variables)

void OnStopSignal(int signal) {
  const time_t now = time(nullptr);
  // Wrappers such as timeout(1) deliver one signal twice, so a repeat counts only after a moment.
  if (last_signal == 0) first_signal_at = now;
  if (last_signal != SIGTERM) last_signal = signal;
  if (signal == SIGINT && now - first_signal_at > 1) _exit(128 + signal);
  if (std::atomic<bool>* flag = stop_flag) *flag = true;
}

}  // namespace

StopSignals::StopSignals(std::atomic<bool>& stop) {
  stop_flag = &stop;
  struct sigaction action{};
  action.sa_handler = OnStopSignal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

StopSignals::~StopSignals() { stop_flag = nullptr; }

int StopSignals::received() { return last_signal; }

void StopSignals::ForgetInterrupt() {
  int expected = SIGINT;
  if (last_signal.compare_exchange_strong(expected, 0)) *stop_flag = false;
}

}  // namespace calve
