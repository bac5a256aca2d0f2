#include "cli/describe_health.h"

#include "base/error.h"
#include "base/log.h"
#include "data/output/text_table.h"
#include "stream/report/table_report.h"

namespace calve {
ResultRow DescribeHealth(const Table& table) {
  ResultRow described = {
      {"health", ResultRow::object()}, {"streams", ResultRow::array()}, {"consumers", ResultRow::array()}};
  const auto fill = [&](const char* part, ResultRow (*describe)(const Table&)) {
    try {
      described[part] = describe(table);
    } catch (const Error& error) {
      Log(LogLevel::kWarning, Printable(Format("cannot show the table's {}: {}. Run `calve check {}`", part,
                                               error.what(), ShellWord(table.Label()))));
    }
  };
  fill("health", HealthFacts);
  fill("streams", StreamSummaries);
  fill("consumers", ConsumerSummaries);
  return described;
}

void PrintHealth(const ResultRow& described) {
  if (!described["health"].empty()) Print("\n");
  for (const auto& [name, value] : described["health"].items()) Print(Format("{:<21}{}\n", name, CellText(value)));
  const auto print_rows = [&](const char* part, const std::vector<std::string>& columns) {
    if (described[part].empty()) return;
    Print("\n");
    PrintRows(OutputForm::kTable, columns, std::vector<ResultRow>(described[part].begin(), described[part].end()));
  };
  print_rows("streams", {"stream", "records", "committed_at", "position", "doubt"});
  print_rows("consumers", {"consumer", "snapshot_id", "committed_at", "commits_behind", "stale"});
}

}  // namespace calve
