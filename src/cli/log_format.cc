#include "cli/log_format.h"

#include <cstdio>
#include <tuple>

#include "base/log.h"
#include "cli/print.h"

namespace calve {
namespace {

LogSink JsonLogSink(std::shared_ptr<Clock> clock) {
  return [clock = std::move(clock)](LogLevel level, std::string_view message) {
    const char* name = level == LogLevel::kError ? "error" : level == LogLevel::kWarning ? "warning" : "info";
    const ResultRow entry = {{"time", TimeText(clock->WallMillis())}, {"level", name}, {"message", message}};
    const std::string line = entry.dump(-1, ' ', false, ResultRow::error_handler_t::replace) + "\n";
    std::ignore = std::fwrite(line.data(), 1, line.size(), stderr);
  };
}

}  // namespace

void AddLogFormatFlag(CLI::App& program, Context& context) {
  const auto set = [&context](const std::string& word) {
    if (word != "text" && word != "json")
      Fail(ErrorKind::kUsage, "--log-format takes one of text, json, not {}", Quote(word));
    context.logs_json = word == "json";
    SetLogSink(context.logs_json ? JsonLogSink(context.MakeRuntime().clock) : LogToStandardError);
  };
  program.add_option_function<std::string>("--log-format", set, "Of notices and errors (default: text)")
      ->type_name("text|json")
      ->trigger_on_parse();
}

}  // namespace calve
