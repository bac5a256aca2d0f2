#include "cli/command.h"
#include "cli/print.h"
#include "stream/report/table_report.h"

namespace calve {
namespace {

struct HistoryFlags {
  std::string table;
  OutputForm form = OutputForm::kTable;
};

void RunHistory(const Context& context, const HistoryFlags& flags) {
  const Table table = context.OpenTable(flags.table);
  const auto snapshots = SnapshotsInOrder(table.metadata());
  std::vector<ResultRow> rows;
  rows.reserve(snapshots.size());
  for (const auto& snapshot : snapshots) rows.push_back(HistoryRow(table.metadata(), *snapshot));
  PrintRows(flags.form,
            {"committed_at", "snapshot_id", "operation", "added_records", "deleted_records", "total_records", "refs"},
            rows);
}

}  // namespace

void AddHistoryCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(program, "history", "List a table's snapshots, oldest first",
                                 {"calve history demo.events", "calve history demo.events --output json"});
  const auto flags = std::make_shared<HistoryFlags>();
  AddTableOrPath(command, flags->table);
  AddOutputFlag(command, flags->form);
  command.callback([flags, &context] { RunHistory(context, *flags); });
}

}  // namespace calve
