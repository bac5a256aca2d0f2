#include "stream/ingest.h"

#include <limits>

#include "cli/command.h"
#include "cli/progress_display.h"
#include "cli/stop_signals.h"
#include "storage/local_storage.h"

namespace calve {
namespace {

struct IngestFlags {
  std::vector<std::string> words;
  std::vector<std::string> properties;
  IngestOptions options;
};

IngestOptions OptionsFrom(const IngestFlags& flags) {
  if (flags.words.size() < 2)
    Fail(ErrorKind::kUsage, "ingest takes a source and then a table. See `calve ingest --help`");
  IngestOptions options = flags.options;
  options.sources.assign(flags.words.begin(), flags.words.end() - 1);
  options.table = ParseTableName(flags.words.back());
  for (const std::string& pair : flags.properties) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos || !IsUtf8(pair))
      Fail(ErrorKind::kUsage, "--property takes KEY=VALUE");
    options.properties[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return options;
}

void RunIngest(Context& context, const IngestOptions& options) {
  IngestMonitor monitor;
  const StopSignals signals(monitor.stop);
  const ProgressDisplay display(monitor);
  const auto summarize = [&] { Log(LogLevel::kNotice, display.Summary(ToString(options.table))); };
  try {
    const bool finished = Ingest(context.OpenCatalog(), LocalStorage(), options, context.MakeRuntime(), monitor);
    summarize();
    if (finished || options.follow) return;
    Log(LogLevel::kNotice, "Stopped before the end. The same command goes on from here");
    context.exit_status = 128 + StopSignals::received();
  } catch (const Error&) {
    if (monitor.records_read > 0 || monitor.bad_records > 0) summarize();
    throw;
  }
}

void AddTableFlags(CLI::App& command, IngestFlags& flags) {
  IngestOptions& options = flags.options;
  command
      .add_option("--schema", options.schema,
                  "Types for these columns, as 'id BIGINT, ts TIMESTAMPTZ'; others are inferred")
      ->type_name("COLUMNS");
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
  command.add_flag("--follow", options.follow, "Keep running, and load new lines and new files");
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
  AddSizeFlag(command, "--memory-limit", [&](int64_t bytes) { options.memory_limit = bytes; }, "Default: 1GiB");
  command.add_option("--spill-dir", options.spill_folder, "For temporary files (default: TMPDIR)")
      ->type_name("DIR")
      ->check(CLI::ExistingDirectory.description(""));
  AddSizeFlag(
      command, "--chunk-size", [&](int64_t bytes) { options.chunk_bytes = bytes; },
      "What a thread decodes at a time (default: up to 1MiB)");
}

}  // namespace

void AddIngestCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(program, "ingest", "Load records into a table, each exactly once",
                                 {"calve ingest events.jsonl demo.events",
                                  "calve ingest 'logs/*.jsonl' demo.logs --follow --partition-by 'day(ts)'",
                                  "producer | calve ingest - demo.orders --schema 'id BIGINT, total DECIMAL(12, 2)'"});
  const auto flags = std::make_shared<IngestFlags>();
  command.add_option("SOURCE_TABLE", flags->words, "SOURCE... TABLE: files, folders, globs or -, then NAMESPACE.NAME")
      ->type_name("")
      ->required();
  command.usage("calve ingest [OPTIONS] SOURCE... TABLE");
  command.add_option("--format", "What the sources hold (default: auto)")
      ->check(CLI::IsMember({"auto", "json"}))
      ->type_name("");
  command.add_option("--on-error", "What a bad record does (default: fail)")
      ->check(CLI::IsMember({"fail"}))
      ->type_name("");
  AddTableFlags(command, *flags);
  AddStreamFlags(command, flags->options);
  AddResourceFlags(command, flags->options);
  command.callback([flags, &context] { RunIngest(context, OptionsFrom(*flags)); });
}

}  // namespace calve
