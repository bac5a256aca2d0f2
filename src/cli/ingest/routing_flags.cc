#include "cli/ingest/routing_flags.h"

#include <limits>

#include "base/log.h"
#include "stream/dead_letters/letters.h"
#include "stream/routing/name_template.h"

namespace calve {

void AddRoutingFlags(CLI::App& command, RoutingOptions& routing) {
  const auto add = [&](const std::string& flag, std::string& target, const std::string& help) {
    const auto set = [&target, flag](const std::string& text) {
      if (text.empty()) Fail(ErrorKind::kUsage, "{} cannot be empty", flag);
      target = text;
    };
    return command.add_option_function<std::string>(flag, set, help);
  };
  add("--topic-pattern", routing.topic_pattern, "Read each topic that matches into a table of its own, as 'db.{}' says")
      ->type_name("REGEX");
  add("--route-by", routing.field, "A table for each value of this field, such as type or source.table")
      ->type_name("FIELD");
  AddNumberFlag(
      command, "--max-tables", 1, std::numeric_limits<int32_t>::max(),
      [&](int64_t count) { routing.most_tables = count; }, "How many tables a stream may be routed to (default: 1000)");
}

void LogRoutedLetters(const TableName& pattern, const IngestMonitor& monitor) {
  const auto log = [](const TableName& table, int64_t count) {
    if (count == 0) return;
    Log(LogLevel::kNotice,
        Format("`calve scan {}` shows {}", ShellWord(ToString(LetterTableName(table))), Plural(count, "bad record")));
  };
  for (const auto& [table, own] : monitor.tables()) log(ParseTableName(table), own->bad_records);
  if (monitor.bad_records > 0) log(NameTemplate(pattern).MarkTable(), monitor.bad_records);
}

}  // namespace calve
