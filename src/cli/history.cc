#include <algorithm>

#include "cli/command.h"
#include "cli/print.h"
#include "cli/summary_number.h"

namespace calve {
namespace {

struct HistoryFlags {
  std::string table;
  OutputForm form = OutputForm::kTable;
};

ResultRow HistoryRow(const TableMetadata& table, const Snapshot& snapshot) {
  std::vector<std::string> refs;
  for (const auto& [name, ref] : table.refs) {
    if (ref.snapshot_id == snapshot.id) refs.push_back(name);
  }
  return {{"snapshot_id", snapshot.id},
          {"parent_id", snapshot.parent_id ? ResultRow(*snapshot.parent_id) : ResultRow()},
          {"sequence_number", snapshot.sequence_number},
          {"committed_at", TimeText(snapshot.timestamp_ms)},
          {"operation", snapshot.operation ? ResultRow(ToString(*snapshot.operation)) : ResultRow()},
          {"added_records", SummaryNumber(snapshot, "added-records")},
          {"deleted_records", SummaryNumber(snapshot, "deleted-records")},
          {"total_records", SummaryNumber(snapshot, "total-records")},
          {"refs", refs},
          {"summary", Redacted(snapshot.summary)}};
}

void RunHistory(const Context& context, const HistoryFlags& flags) {
  const Table table = context.OpenTable(flags.table);
  auto snapshots = table.metadata().snapshots;
  std::ranges::stable_sort(snapshots, {}, [](const auto& s) { return std::pair(s->sequence_number, s->timestamp_ms); });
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
