#pragma once

#include <atomic>

namespace calve {

// While it lives, SIGINT and SIGTERM set `stop`. They do not end the process, then or afterwards, but for a Ctrl-C that
// comes more than a moment after the first signal.
class StopSignals {
 public:
  explicit StopSignals(std::atomic<bool>& stop);
  ~StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;

  // The signal that came, or 0. SIGTERM wins over SIGINT.
  static int received();

  // Makes it as if no Ctrl-C had come. Only while one of these lives.
  static void ForgetInterrupt();
};

}  // namespace calve
