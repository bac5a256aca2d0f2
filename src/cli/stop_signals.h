#pragma once

#include <atomic>

namespace calve {

// While it lives, SIGINT and SIGTERM set `stop` and do not end the process. A second Ctrl-C does end it.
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
