#include "table/scan.h"

#include <limits>

#include "base/error.h"
#include "cli/command.h"
#include "cli/print.h"

namespace calve {
namespace {

struct ScanFlags {
  std::string table;
  ScanOptions options;
  bool count = false;
  OutputForm form = OutputForm::kTable;
};

void RunScan(const Context& context, const ScanFlags& flags) {
  if (flags.count && (flags.form == OutputForm::kParquet || flags.form == OutputForm::kArrow)) {
    Fail(ErrorKind::kUsage, "--count prints one number and has no binary form. Leave out --output");
  }
  const Scan scan(context.OpenTable(flags.table), flags.options);
  if (flags.count) {
    Print(Format("{}\n", scan.Count()));
    return;
  }
  const std::unique_ptr<RowWriter> writer = PrintBatches(flags.form, scan.schema());
  scan.Read([&](const Batch& batch) { writer->Write(batch); });
  writer->Finish();
}

}  // namespace

void AddScanCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(program, "scan", "Print a table's rows",
                                 {"calve scan demo.events --columns id,ts --limit 10", "calve scan demo.events --count",
                                  "calve scan warehouse/demo/events --output parquet > events.parquet"});
  const auto flags = std::make_shared<ScanFlags>();
  AddTableOrPath(command, flags->table);
  command
      .add_option_function<std::string>(
          "--columns", [flags](const std::string& names) { flags->options.columns = Split(names, ','); },
          "Only these columns, in this order")
      ->type_name("A,B");
  AddNumberFlag(
      command, "--limit", 0, std::numeric_limits<int64_t>::max(),
      [flags](int64_t rows) { flags->options.limit = rows; }, "At most this many rows");
  command.add_flag("--count", flags->count, "Print only the number of rows");
  AddOutputFlag(command, flags->form, {"table", "json", "csv", "parquet", "arrow"});
  command.callback([flags, &context] { RunScan(context, *flags); });
}

}  // namespace calve
