#include "base/error.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/print.h"
#include "data/output/text_table.h"
#include "stream/report/table_report.h"

namespace calve {
namespace {

struct DescribeFlags {
  std::string table;
  OutputForm form = OutputForm::kTable;
};

std::vector<ResultRow> ColumnRows(const Schema& schema) {
  std::vector<ResultRow> rows;
  rows.reserve(schema.fields.size());
  for (const Field& field : schema.fields) {
    rows.push_back({{"id", field.id},
                    {"name", field.name},
                    {"type", ToString(field.type)},
                    {"required", field.required},
                    {"doc", field.doc.empty() ? ResultRow() : ResultRow(field.doc)}});
  }
  return rows;
}

// The members `health`, `streams` and `consumers`. A part that damage hides is left empty, with a warning.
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

void RunDescribe(const Context& context, const DescribeFlags& flags) {
  const Table table = context.OpenTable(flags.table);
  ResultRow facts = TableFacts(table);
  const std::vector<ResultRow> columns = ColumnRows(table.metadata().schema());
  const Properties properties = ReportedProperties(table.metadata());
  const ResultRow health = DescribeHealth(table);
  if (flags.form == OutputForm::kJson) {
    facts.update(health);
    facts["columns"] = columns;
    facts["properties"] = properties;
    PrintRows(flags.form, {}, std::vector<ResultRow>(1, facts));
    return;
  }
  for (const auto& [name, value] : facts.items()) {
    const std::string text = CellText(value);
    if (!text.empty()) Print(Format("{:<19}{}\n", name, Printable(text)));
  }
  Print("\n");
  PrintRows(flags.form, {"id", "name", "type", "required", "doc"}, columns);
  PrintHealth(health);
  if (properties.empty()) return;
  std::vector<ResultRow> rows;
  rows.reserve(properties.size());
  for (const auto& [key, value] : properties) rows.push_back({{"property", key}, {"value", value}});
  Print("\n");
  PrintRows(flags.form, {"property", "value"}, rows);
}

}  // namespace

void AddDescribeCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(program, "describe", "Show a table's columns, partitioning, health and properties",
                                 {"calve describe demo.events", "calve describe warehouse/demo/events --output json"});
  const auto flags = std::make_shared<DescribeFlags>();
  AddTableOrPath(command, flags->table);
  AddOutputFlag(command, flags->form);
  command.callback([flags, &context] { RunDescribe(context, *flags); });
}

}  // namespace calve
