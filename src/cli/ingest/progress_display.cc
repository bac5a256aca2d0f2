#include "cli/ingest/progress_display.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <tuple>

#include "base/text.h"

namespace calve {

ProgressDisplay::ProgressDisplay(const IngestMonitor& monitor, bool wanted) : monitor_(monitor) {
  if (!wanted || isatty(STDERR_FILENO) == 0) return;
  outer_sink_ = SetLogSink([this](LogLevel level, std::string_view message) {
    const std::scoped_lock lock(mutex_);
    Show("");
    outer_sink_(level, message);
  });
  painter_ = std::jthread([this](const std::stop_token& stop) {
    std::condition_variable_any sleeper;
    std::unique_lock lock(mutex_);
    while (!sleeper.wait_for(lock, stop, Milliseconds(100), [&] { return stop.stop_requested(); })) Show(Line());
    Show("");
  });
}

ProgressDisplay::~ProgressDisplay() {
  if (outer_sink_) SetLogSink(outer_sink_);
}

double ProgressDisplay::Seconds() const {
  return std::max(std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(), 1e-3);
}

void ProgressDisplay::Show(std::string_view line) {
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) line = line.substr(0, window.ws_col - 1);
  const std::scoped_lock lock(mutex_);
  std::ignore = std::fputs(Format("\r{}\x1b[K", line).c_str(), stderr);
}

std::string ProgressDisplay::Line() const {
  const int64_t read = monitor_.Total(&IngestMonitor::bytes_read);
  const int64_t expected = monitor_.bytes_expected;
  std::string bar;
  if (expected > 0) {
    constexpr int kWidth = 20;
    const double done = std::min(static_cast<double>(read) / static_cast<double>(expected), 1.0);
    bar = Format("[{:.<{}}] {:3.0f}%  ", std::string(static_cast<size_t>(done * kWidth), '#'), kWidth, done * 100);
  }
  return Format("{}{}  {}/s  {} committed", bar, Plural(monitor_.Total(&IngestMonitor::records_read), "record"),
                FormatByteSize(static_cast<int64_t>(static_cast<double>(read) / Seconds())),
                FormatCount(monitor_.Total(&IngestMonitor::records)));
}

std::string ProgressDisplay::Summary(std::string_view table) const {
  const auto total = [this](auto counter) { return monitor_.Total(counter); };
  const double seconds = Seconds();
  const int64_t records = total(&IngestMonitor::records);
  std::string details = Format("{}, {}", Plural(total(&IngestMonitor::commits), "commit"),
                               Plural(total(&IngestMonitor::bad_records), "bad record"));
  if (records > 0) {
    details += Format(", {} in {}, {} rows/s", FormatByteSize(total(&IngestMonitor::file_bytes)),
                      Plural(total(&IngestMonitor::files), "data file"),
                      FormatCount(static_cast<int64_t>(static_cast<double>(records) / seconds)));
  }
  const int64_t inserted = total(&IngestMonitor::inserted);
  const int64_t updated = total(&IngestMonitor::updated);
  const int64_t deleted = total(&IngestMonitor::deleted);
  const int64_t outdated = total(&IngestMonitor::outdated);
  const bool is_keyed = inserted > 0 || updated > 0 || deleted > 0 || outdated > 0;
  if (is_keyed) {
    details += Format("; {} inserted, {} updated, {} deleted", FormatCount(inserted), FormatCount(updated),
                      FormatCount(deleted));
  }
  if (outdated > 0) details += Format(", {} outdated", FormatCount(outdated));
  return Format("Loaded {} into {} in {:.2f} s: {}", Plural(records, is_keyed ? "record" : "row"), table, seconds,
                details);
}

}  // namespace calve
