#include "stream/ingest.h"

#include "cli/command.h"
#include "cli/ingest/change_flags.h"
#include "cli/ingest/format_flags.h"
#include "cli/ingest/ingest_flags.h"
#include "cli/ingest/job_file.h"
#include "cli/ingest/progress_display.h"
#include "cli/ingest/registry_flags.h"
#include "cli/ingest/routing_flags.h"
#include "cli/ingest/supervision.h"
#include "cli/print.h"
#include "cli/stop_signals.h"
#include "data/output/text_table.h"
#include "spec/sql_tokens.h"
#include "stream/dead_letters/letters.h"

namespace calve {
namespace {

struct IngestCommandFlags : IngestFlags {
  bool dry_run = false;
  OutputForm form = OutputForm::kTable;
};

// Runs `load`, which returns whether it finished, under a progress bar and the signals that stop it.
void RunLoad(Context& context, const IngestOptions& options, const std::function<bool(IngestMonitor&)>& load) {
  IngestMonitor monitor;
  const StopSignals signals(monitor.stop);
  const ProgressDisplay display(monitor, !context.logs_json);
  const auto summarize = [&] { Log(LogLevel::kNotice, display.Summary(ToString(options.table))); };
  try {
    const bool finished = load(monitor);
    summarize();
    if (IsTemplate(options.table)) {
      LogRoutedLetters(options.table, monitor);
    } else if (monitor.bad_records > 0) {
      const std::string table = ShellWord(ToString(options.table));
      Log(LogLevel::kNotice, Format("`calve scan {}` shows the bad records, and `calve retry {}` tries them again",
                                    ShellWord(ToString(LetterTableName(options.table))), table));
    }
    if (finished || options.follow) return;
    Log(LogLevel::kNotice, options.overwrite ? "Stopped before the end. The table is as it was"
                                             : "Stopped before the end. The same command goes on from here");
    context.exit_status = 128 + StopSignals::received();
  } catch (const Error&) {
    if (monitor.Total(&IngestMonitor::records_read) > 0 || monitor.Total(&IngestMonitor::bad_records) > 0) summarize();
    throw;
  }
}

void RunDry(const Context& context, const IngestOptions& options, OutputForm form) {
  constexpr int64_t kRowsShown = 10;
  const IngestPreview preview =
      PreviewIngest(context.OpenCatalog(), context.OpenStorage(), options, context.MakeRuntime(), kRowsShown);
  // As JSON, standard output has the rows alone.
  for (const Field& field : preview.schema.fields) {
    const std::string line =
        Printable(Format("{} {}{}", SqlName(field.name), ToString(field.type), field.required ? " NOT NULL" : ""));
    form == OutputForm::kTable ? Print(line + "\n") : Log(LogLevel::kNotice, line);
  }
  if (!preview.schema.fields.empty()) {
    if (form == OutputForm::kTable) Print("\n");
    const std::unique_ptr<RowWriter> writer = PrintBatches(form, preview.schema);
    for (const Batch& batch : preview.rows) writer->Write(batch);
    writer->Finish();
  }
  Log(LogLevel::kNotice, Format("Dry run on {}: nothing was written", Plural(preview.records_read, "record")));
  if (!preview.first_bad_record) return;
  if (options.on_error == OnError::kFail) throw Error(ErrorKind::kInvalid, *preview.first_bad_record);
  Log(LogLevel::kWarning, "the first dead letter would be " + *preview.first_bad_record);
}

}  // namespace

void AddIngestCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(program, "ingest", "Load records into a table, each exactly once",
                                 {"calve ingest events.jsonl demo.events",
                                  "calve ingest 'logs/*.jsonl' demo.logs --follow --partition-by 'day(ts)'",
                                  "calve ingest kafka://localhost:9092/orders shop.orders --follow",
                                  "calve ingest export.csv demo.prices --mode overwrite --dry-run",
                                  "producer | calve ingest - demo.orders --schema 'id BIGINT, total DECIMAL(12, 2)'"});
  const auto flags = std::make_shared<IngestCommandFlags>();
  CLI::Option* words =
      command
          .add_option("SOURCE_TABLE", flags->words,
                      "SOURCE... TABLE: files, folders, globs, - or kafka://HOST:PORT/TOPIC, then NAMESPACE.NAME")
          ->type_name("");
  command.usage("calve ingest [OPTIONS] SOURCE... TABLE");
  AddJobFlag(command, *words);
  AddIngestFlags(command, *flags);
  command.add_flag("--dry-run", flags->dry_run, "Show the schema and the first rows, and write nothing");
  AddOutputFlag(command, flags->form, {"table", "json", "csv"});
  command.callback([flags, &context] {
    const IngestOptions options = OptionsFrom(*flags);
    if (flags->dry_run) {
      if (flags->routing.is_on()) Fail(ErrorKind::kUsage, "--dry-run shows one table, so it cannot route");
      IngestMonitor monitor;
      RunDry(context, WithRegistry(options, flags->registry, context.MakeRuntime(), monitor), flags->form);
      return;
    }
    RunLoad(context, options, [&](IngestMonitor& monitor) { return RunIngest(context, *flags, options, monitor); });
  });
}

void AddRetryCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(program, "retry", "Load a table's dead letters again, each exactly once",
                                 {"calve retry demo.events", "calve retry demo.orders --date-order dmy"});
  const auto flags = std::make_shared<IngestFlags>();
  command.add_option("TABLE", flags->words, "The table that the records were meant for")
      ->type_name("")
      ->required()
      ->expected(1);
  AddSchemaFlag(command, flags->options);
  AddFormatFlags(command, flags->options.format);
  command.remove_option(command.get_option("--format"));
  AddRegistryFlags(command, flags->registry);
  AddCheckpointFlags(command, flags->options);
  command.add_flag("--force", flags->options.retries_over_newer,
                   "Retry into a keyed table with no --order-by, though later changes may be undone");
  AddEventValueFlags(command, flags->options.format);
  AddCellFlags(command, flags->options.format);
  command.callback([flags, &context] {
    flags->options.table = ParseTableName(flags->words.front());
    RunLoad(context, flags->options, [&](IngestMonitor& monitor) {
      const Supervision supervision(context, flags->options, {}, monitor);
      const Runtime runtime = context.MakeRuntime();
      return RetryDeadLetters(supervision.catalog(), WithRegistry(flags->options, flags->registry, runtime, monitor),
                              runtime, monitor);
    });
  });
}

}  // namespace calve
