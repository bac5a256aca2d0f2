#include "maintenance/check/check.h"

#include "base/log.h"
#include "cli/command.h"
#include "cli/print.h"
#include "data/output/text_table.h"

namespace calve {
namespace {

struct CheckFlags {
  std::string table;
  CheckOptions options;
  OutputForm form = OutputForm::kTable;
};

CheckReport OpenAndCheck(Context context, const CheckFlags& flags) {
  context.skips_cache = true;  // It is the store that is checked.
  std::optional<Table> table;
  try {
    table = context.OpenTable(flags.table);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return {.findings = {{.rule = "metadata", .file = flags.table, .detail = error.what()}}};
  }
  return CheckTable(*table, flags.options);
}

void PrintFindings(OutputForm form, const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    const char* severity = finding.is_damage ? "damage" : "warning";
    if (form == OutputForm::kTable) {
      Print(Printable(Format("{} [{}] {}: {}", severity, finding.rule, finding.file, finding.detail)) + "\n");
      continue;
    }
    const ResultRow row = {{"severity", severity},
                           {"rule", finding.rule},
                           {"file", finding.file},
                           {"snapshot_id", finding.snapshot_id ? ResultRow(*finding.snapshot_id) : ResultRow()},
                           {"detail", finding.detail}};
    PrintRows(form, {}, std::vector<ResultRow>(1, row));
  }
}

void RunCheck(Context& context, const CheckFlags& flags) {
  const CheckReport report = OpenAndCheck(context, flags);
  const int64_t damage = report.damage();
  context.exit_status = damage > 0 ? 1 : 0;
  try {
    PrintFindings(flags.form, report.findings);
  } catch (const OutputClosed&) {
    return;  // The status must tell of damage even to a reader that has had enough.
  }
  Log(LogLevel::kNotice,
      Printable(Format("{} is {}: {} and {} in {}, {} and {}", flags.table, damage > 0 ? "damaged" : "sound",
                       Plural(damage, "fault"), Plural(std::ssize(report.findings) - damage, "warning"),
                       Plural(report.snapshots, "snapshot"), Plural(report.manifests, "manifest"),
                       Plural(report.files, "file"))));
}

}  // namespace

void AddCheckCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(program, "check", "Verify a table's metadata and files; exit 1 on damage",
                                 {"calve check demo.events", "calve check demo.orders --deep --output json"});
  const auto flags = std::make_shared<CheckFlags>();
  AddTableOrPath(command, flags->table);
  command.add_flag("--deep", flags->options.deep, "Also read every file: metrics, partitions, deletes and keys");
  command.add_option("--key", flags->options.key, "Columns that must be unique (default: the table's key)")
      ->type_name("COL,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->needs("--deep");
  AddSizeFlag(
      command, "--memory-limit", [flags](int64_t bytes) { flags->options.memory_limit = bytes; },
      "For the keys (default: 1GiB)");
  AddOutputFlag(command, flags->form);
  command.callback([flags, &context] { RunCheck(context, *flags); });
}

}  // namespace calve
