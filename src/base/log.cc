#include "base/log.h"

#include <cstdio>
#include <mutex>
#include <tuple>
#include <utility>

#include "base/text.h"

namespace calve {
namespace {

struct LogState {
  std::recursive_mutex mutex;
  LogSink sink = LogToStandardError;
};

LogState& TheLog() {
  static LogState state;
  return state;
}

}  // namespace

void Log(LogLevel level, std::string_view message) {
  const std::scoped_lock lock(TheLog().mutex);
  TheLog().sink(level, message);
}

LogSink SetLogSink(LogSink sink) {
  const std::scoped_lock lock(TheLog().mutex);
  return std::exchange(TheLog().sink, std::move(sink));
}

void LogToStandardError(LogLevel level, std::string_view message) {
  std::string_view prefix;
  if (level == LogLevel::kWarning) prefix = "warning: ";
  if (level == LogLevel::kError) prefix = "error: ";
  const std::string line = Format("{}{}\n", prefix, message);
  std::ignore = std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace calve
