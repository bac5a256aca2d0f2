#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace calve {

enum class LogLevel : uint8_t { kNotice, kWarning, kError };

using LogSink = std::function<void(LogLevel, std::string_view)>;

// Reports one line. Any thread may call it; the sink sees one call at a time.
void Log(LogLevel level, std::string_view message);

// Replaces the process's sink and returns the old one. The first is LogToStandardError.
LogSink SetLogSink(LogSink sink);

void LogToStandardError(LogLevel level, std::string_view message);

}  // namespace calve
