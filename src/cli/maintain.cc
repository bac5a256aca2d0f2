#include <atomic>

#include "base/log.h"
#include "cli/maintain_flags.h"
#include "cli/print.h"
#include "cli/stop_signals.h"
#include "data/output/text_table.h"

namespace calve {
namespace {

struct MaintainCommandFlags : MaintainFlags {
  std::string table;
  OutputForm form = OutputForm::kTable;
};

void ShowStep(const StepReport& report, const MaintainCommandFlags& flags) {
  if (flags.form == OutputForm::kTable) {
    Print(Format("{:<12}{}\n", report.step, Printable(report.summary)));
    for (const std::string& line : report.details) Print(Format("{:<14}{}\n", "", Printable(line)));
    return;
  }
  ResultRow row = {{"step", report.step}, {"dry_run", flags.options.dry_run}, {"summary", report.summary}};
  for (const auto& [name, count] : report.counts) row[name] = count;
  if (flags.options.dry_run) row["details"] = report.details;
  PrintRows(flags.form, {}, {row});
}

void RunMaintainCommand(Context& context, const MaintainCommandFlags& flags) {
  std::atomic<bool> stop = false;
  std::optional<StopSignals> signals;
  const auto open = [&] {
    Table table = Table::Load(context.OpenCatalog(), ParseTableName(flags.table), context.MakeRuntime());
    signals.emplace(stop);
    return table;
  };
  try {
    RunMaintain(open, flags, stop, [&](const StepReport& report) { ShowStep(report, flags); });
  } catch (const WorkStopped&) {
    Log(LogLevel::kNotice, "Stopped before the end. What was committed stays, and the same command goes on from there");
    context.exit_status = 128 + StopSignals::received();
  }
}

}  // namespace

void AddMaintainCommand(CLI::App& program, Context& context) {
  CLI::App& command =
      AddCommand(program, "maintain", "Compact, expire snapshots, remove orphans and refresh statistics",
                 {"calve maintain demo.events --dry-run", "calve maintain demo.events",
                  "calve maintain demo.events --steps compact --sort-order 'zorder(user_id, ts)'",
                  "calve maintain demo.events --enable"});
  const auto flags = std::make_shared<MaintainCommandFlags>();
  command.add_option("TABLE", flags->table, "NAMESPACE.NAME")->type_name("")->required();
  AddMaintainFlags(command, *flags);
  AddOutputFlag(command, flags->form);
  command.callback([flags, &context] { RunMaintainCommand(context, *flags); });
}

}  // namespace calve
