#include "stream/ingest.h"

#include <limits>

#include "cli/command.h"
#include "cli/ingest/change_flags.h"
#include "cli/ingest/format_flags.h"
#include "cli/ingest/job_file.h"
#include "cli/ingest/progress_display.h"
#include "cli/ingest/registry_flags.h"
#include "cli/ingest/routing_flags.h"
#include "cli/ingest/supervision.h"
#include "cli/kafka_flags.h"
#include "cli/print.h"
#include "cli/stop_signals.h"
#include "data/output/text_table.h"
#include "spec/sql_tokens.h"
#include "stream/dead_letters/letters.h"
#include "stream/routing/name_template.h"

namespace calve {
namespace {

struct IngestFlags {
  std::vector<std::string> words;
  std::vector<std::string> properties;
  IngestOptions options;
  RoutingOptions routing;
  HttpOptions registry;
  MetricsFlags metrics;
  bool dry_run = false;
  OutputForm form = OutputForm::kTable;
};

bool IsTemplate(const TableName& table) { return table.name.contains("{}"); }

IngestOptions OptionsFrom(const IngestFlags& flags) {
  if (flags.words.size() < 2)
    Fail(ErrorKind::kUsage, "ingest takes a source and then a table. See `calve ingest --help`");
  IngestOptions options = flags.options;
  options.sources.assign(flags.words.begin(), flags.words.end() - 1);
  options.table = ParseTableName(flags.words.back());
  if (IsTemplate(options.table) && !flags.routing.is_on()) {
    Fail(ErrorKind::kUsage, "the {{}} in the table's name needs --route-by or --topic-pattern");
  }
  if (flags.dry_run && flags.routing.is_on()) Fail(ErrorKind::kUsage, "--dry-run shows one table, so it cannot route");
  for (const std::string& pair : flags.properties) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos || !IsUtf8(pair))
      Fail(ErrorKind::kUsage, "--property takes KEY=VALUE");
    options.properties[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return options;
}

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

void AddSchemaFlag(CLI::App& command, IngestOptions& options) {
  command
      .add_option("--schema", options.schema,
                  "Types for these columns, as 'id BIGINT, ts TIMESTAMPTZ'; others are inferred")
      ->type_name("COLUMNS");
}

void AddTableFlags(CLI::App& command, IngestFlags& flags) {
  IngestOptions& options = flags.options;
  AddSchemaFlag(command, options);
  AddChoiceFlag(command, "--mode", options.overwrite, {{"append", false}, {"overwrite", true}},
                "overwrite replaces the rows and progress in one commit (default: append)");
  AddChoiceFlag(command, "--deletes", options.equality_deletes, {{"position", false}, {"equality", true}},
                "How a keyed table's old rows go (default: position, which every engine reads)");
  command
      .add_option_function<std::string>(
          "--partition-by", [&](const std::string& text) { options.partition_by = text; },
          "For a new table, as 'day(ts), bucket(16, id)'")
      ->type_name("TERMS");
  command.add_option("--property", flags.properties, "A property for a new table, such as format-version=2")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_flag_callback("--no-create", [&] { options.create = false; }, "Fail if the table does not exist");
}

void AddStreamFlags(CLI::App& command, IngestOptions& options) {
  command.add_option("--stream", options.stream, "The name that progress is kept under (default: default)")
      ->type_name("NAME");
  command.add_flag("--follow", options.follow, "Keep running, and load new lines, files and messages");
  AddChoiceFlag(command, "--on-error", options.on_error,
                {{"fail", OnError::kFail}, {"dead-letter", OnError::kDeadLetter}},
                "Stop at a bad record (the default), or put it in TABLE_dead_letters");
  AddChoiceFlag(command, "--on-rewrite", options.reload_rewritten, {{"fail", false}, {"reload", true}},
                "Stop at a file that was rewritten or truncated (the default), or load it from its start");
}

void AddCheckpointFlags(CLI::App& command, IngestOptions& options) {
  const auto set_interval = [&](const std::string& text) {
    options.checkpoint_interval = ParseDuration(text).value_or(Milliseconds::zero());
    if (options.checkpoint_interval > Milliseconds::zero()) return;
    Fail(ErrorKind::kUsage, "--checkpoint-interval takes a duration such as 500ms or 10s, not {}", Quote(text));
  };
  command.add_option_function<std::string>("--checkpoint-interval", set_interval, "Commit this often (default: 10s)")
      ->type_name("DURATION");
  AddNumberFlag(
      command, "--checkpoint-rows", 1, std::numeric_limits<int64_t>::max(),
      [&](int64_t rows) { options.checkpoint_rows = rows; }, "Commit after this many records, if that comes first");
}

void AddResourceFlags(CLI::App& command, IngestOptions& options) {
  AddMemoryFlags(command, [&](int64_t bytes) { options.memory_limit = bytes; }, options.spill_folder);
  AddSizeFlag(
      command, "--chunk-size", [&](int64_t bytes) { options.chunk_bytes = bytes; },
      "What a thread decodes at a time (default: up to 1MiB)");
}

}  // namespace

void AddIngestCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(program, "ingest", "Load records into a table, each exactly once",
                                 {"calve ingest events.jsonl demo.events",
                                  "calve ingest 'logs/*.jsonl' demo.logs --follow --partition-by 'day(ts)'",
                                  "calve ingest kafka://localhost:9092/orders shop.orders --follow",
                                  "calve ingest export.csv demo.prices --mode overwrite --dry-run",
                                  "producer | calve ingest - demo.orders --schema 'id BIGINT, total DECIMAL(12, 2)'"});
  const auto flags = std::make_shared<IngestFlags>();
  CLI::Option* words =
      command
          .add_option("SOURCE_TABLE", flags->words,
                      "SOURCE... TABLE: files, folders, globs, - or kafka://HOST:PORT/TOPIC, then NAMESPACE.NAME")
          ->type_name("");
  command.usage("calve ingest [OPTIONS] SOURCE... TABLE");
  AddJobFlag(command, *words);
  AddFormatFlags(command, flags->options.format);
  AddTableFlags(command, *flags);
  AddStreamFlags(command, flags->options);
  AddKafkaFlags(command, flags->options.kafka);
  AddRegistryFlags(command, flags->registry);
  AddRoutingFlags(command, flags->routing);
  AddCheckpointFlags(command, flags->options);
  AddWatermarkFlags(command, flags->options.watermark);
  AddResourceFlags(command, flags->options);
  AddMetricsFlags(command, flags->metrics);
  command.add_flag("--dry-run", flags->dry_run, "Show the schema and the first rows, and write nothing");
  AddOutputFlag(command, flags->form, {"table", "json", "csv"});
  AddKeyFlags(command, flags->options);
  AddEventValueFlags(command, flags->options.format);
  AddCellFlags(command, flags->options.format);
  AddLayoutFlags(command, flags->options.format);
  command.callback([flags, &context] {
    const IngestOptions options = OptionsFrom(*flags);
    if (flags->dry_run) {
      IngestMonitor monitor;
      RunDry(context, WithRegistry(options, flags->registry, context.MakeRuntime(), monitor), flags->form);
      return;
    }
    RunLoad(context, options, [&](IngestMonitor& monitor) {
      IngestOptions watched = options;
      if (flags->routing.is_on()) watched.table = NameTemplate(options.table).MarkTable();
      const Supervision supervision(context, watched, flags->metrics, monitor);
      const Runtime runtime = context.MakeRuntime();
      const IngestOptions whole = WithRegistry(options, flags->registry, runtime, monitor);
      return flags->routing.is_on()
                 ? IngestRouted(supervision.catalog(), context.OpenStorage(), whole, flags->routing, runtime, monitor)
                 : Ingest(supervision.catalog(), context.OpenStorage(), whole, runtime, monitor);
    });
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
