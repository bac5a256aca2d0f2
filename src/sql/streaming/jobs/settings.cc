#include "sql/streaming/jobs/settings.h"

#include "base/error.h"
#include "sql/connectors/option_reader.h"

namespace calve {

StreamSettings ReadStreamSettings(const Properties& settings) {
  const auto refuse = [&](std::string_view key, std::string_view wanted) {
    Fail(ErrorKind::kUsage, "the setting '{}' takes {}, not {}", key, wanted, Quote(GetString(settings, key)));
  };
  const auto is_second = [&](std::string_view key, std::string_view first, std::string_view second) {
    const std::string value = ToLower(GetString(settings, key, first));
    if (value != first && value != second) refuse(key, Format("'{}' or '{}'", first, second));
    return value == second;
  };
  StreamSettings read{.is_batch = is_second("execution.runtime-mode", "streaming", "batch"),
                      .accepts_changed_query = is_second("pipeline.accept-changed-query", "false", "true"),
                      .adds_to_existing_rows = is_second("pipeline.add-to-existing-rows", "false", "true"),
                      .keeps_dead_letters = is_second("table.exec.on-error", "fail", "dead-letter")};
  if (const auto given = settings.find("execution.checkpointing.interval"); given != settings.end()) {
    read.checkpoint_interval = ParseFlinkDuration(given->second).value_or(Milliseconds::zero());
    if (read.checkpoint_interval <= Milliseconds::zero()) refuse(given->first, "a duration such as '10s'");
  }
  if (const auto given = settings.find("pipeline.checkpoint-rows"); given != settings.end()) {
    read.checkpoint_rows = ParseInteger(given->second).value_or(0);
    if (read.checkpoint_rows <= 0) refuse(given->first, "a number of records");
  }
  if (const auto given = settings.find("pipeline.name"); given != settings.end()) {
    read.name = given->second;
    if (given->second.empty() || !IsUtf8(given->second)) refuse(given->first, "a name");
  }
  return read;
}

}  // namespace calve
