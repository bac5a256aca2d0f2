#include "cli/ingest/ingest_flags.h"

#include <limits>

#include "cli/ingest/change_flags.h"
#include "cli/ingest/format_flags.h"
#include "cli/ingest/registry_flags.h"
#include "cli/ingest/routing_flags.h"
#include "cli/kafka_flags.h"
#include "stream/routing/name_template.h"

namespace calve {
namespace {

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

void AddResourceFlags(CLI::App& command, IngestOptions& options) {
  AddMemoryFlags(command, [&](int64_t bytes) { options.memory_limit = bytes; }, options.spill_folder);
  AddSizeFlag(
      command, "--chunk-size", [&](int64_t bytes) { options.chunk_bytes = bytes; },
      "What a thread decodes at a time (default: up to 1MiB)");
}

}  // namespace

void AddSchemaFlag(CLI::App& command, IngestOptions& options) {
  command
      .add_option("--schema", options.schema,
                  "Types for these columns, as 'id BIGINT, ts TIMESTAMPTZ'; others are inferred")
      ->type_name("COLUMNS");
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

void AddIngestFlags(CLI::App& command, IngestFlags& flags) {
  AddFormatFlags(command, flags.options.format);
  AddTableFlags(command, flags);
  AddStreamFlags(command, flags.options);
  AddKafkaFlags(command, flags.options.kafka);
  AddRegistryFlags(command, flags.registry);
  AddRoutingFlags(command, flags.routing);
  AddCheckpointFlags(command, flags.options);
  AddWatermarkFlags(command, flags.options.watermark);
  AddResourceFlags(command, flags.options);
  AddMetricsFlags(command, flags.metrics);
  AddKeyFlags(command, flags.options);
  AddEventValueFlags(command, flags.options.format);
  AddCellFlags(command, flags.options.format);
  AddLayoutFlags(command, flags.options.format);
}

IngestOptions OptionsFrom(const IngestFlags& flags) {
  if (flags.words.size() < 2)
    Fail(ErrorKind::kUsage, "ingest takes a source and then a table. See `calve ingest --help`");
  IngestOptions options = flags.options;
  options.sources.assign(flags.words.begin(), flags.words.end() - 1);
  options.table = ParseTableName(flags.words.back());
  if (IsTemplate(options.table) && !flags.routing.is_on()) {
    Fail(ErrorKind::kUsage, "the {{}} in the table's name needs --route-by or --topic-pattern");
  }
  for (const std::string& pair : flags.properties) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos || !IsUtf8(pair))
      Fail(ErrorKind::kUsage, "--property takes KEY=VALUE");
    options.properties[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return options;
}

bool RunIngest(const Context& context, const IngestFlags& flags, const IngestOptions& options, IngestMonitor& monitor) {
  IngestOptions watched = options;
  if (flags.routing.is_on()) watched.table = NameTemplate(options.table).MarkTable();
  const Supervision supervision(context, watched, flags.metrics, monitor);
  const Runtime runtime = context.MakeRuntime();
  const IngestOptions whole = WithRegistry(options, flags.registry, runtime, monitor);
  return flags.routing.is_on()
             ? IngestRouted(supervision.catalog(), context.OpenStorage(), whole, flags.routing, runtime, monitor)
             : Ingest(supervision.catalog(), context.OpenStorage(), whole, runtime, monitor);
}

}  // namespace calve
