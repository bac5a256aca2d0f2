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

  // The last that came, or 0.
  static int received();
};

}  // namespace calve
