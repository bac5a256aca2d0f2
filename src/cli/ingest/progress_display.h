#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "base/log.h"
#include "stream/monitor/ingest_monitor.h"

namespace calve {

// While it lives, keeps a progress bar on the last line of the terminal, below what is logged. Elsewhere, or if
// not wanted, it shows nothing.
class ProgressDisplay {
 public:
  ProgressDisplay(const IngestMonitor& monitor, bool wanted);
  ~ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  // One line on what was committed, and how fast.
  std::string Summary(std::string_view table) const;

 private:
  double Seconds() const;
  std::string Line() const;
  void Show(std::string_view line);

  const IngestMonitor& monitor_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::recursive_mutex mutex_;
  LogSink outer_sink_;
  std::jthread painter_;
};

}  // namespace calve
