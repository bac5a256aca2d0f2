#include <algorithm>
#include <ranges>

#include "base/log.h"
#include "cli/command.h"
#include "cli/ingest/format_flags.h"
#include "cli/kafka_flags.h"
#include "cli/print.h"
#include "stream/admin.h"
#include "stream/table_source/table_positions.h"

namespace calve {
namespace {

struct StreamFlags {
  std::string table;
  std::optional<std::string> stream;
  OutputForm form = OutputForm::kTable;
  bool each_file = false;
  bool each_partition = false;
  StreamReset reset;

  std::string name() const { return stream.value_or("default"); }
};

// "orders 0:15,1:20; refunds 0:3"
ResultRow TopicsText(const TopicPositions& topics) {
  std::vector<std::string> parts;
  for (const auto& [name, position] : topics) parts.push_back(Format("{} {}", name, OffsetsText(position)));
  return parts.empty() ? ResultRow() : ResultRow(Join(parts, "; "));
}

void PrintStreams(const std::vector<StreamStatus>& streams, OutputForm form) {
  const bool has_topics = std::ranges::any_of(streams, [](const auto& stream) { return !stream.topics.empty(); });
  std::vector<ResultRow> rows;
  for (const StreamStatus& stream : streams) {
    int64_t bytes = 0;
    for (const FilePosition& file : stream.files | std::views::values) bytes += file.bytes;
    rows.push_back({{"stream", stream.name},
                    {"records", stream.records},
                    {"files", stream.files.size()},
                    {"bytes", bytes},
                    {"committed_at", TimeText(stream.committed_ms)},
                    {"doubt", stream.doubt.empty() ? ResultRow() : ResultRow(stream.doubt)}});
    if (has_topics) rows.back()["offsets"] = TopicsText(stream.topics);
  }
  std::vector<std::string> columns = {"stream", "records", "files", "bytes", "committed_at", "doubt"};
  if (has_topics) columns.emplace_back("offsets");
  PrintRows(form, columns, rows);
}

void PrintStreamFiles(const std::vector<StreamStatus>& streams, OutputForm form) {
  std::vector<ResultRow> rows;
  for (const StreamStatus& stream : streams) {
    for (const FilePosition& file : stream.files | std::views::values) {
      rows.push_back({{"stream", stream.name}, {"file", file.location}, {"lines", file.lines}, {"bytes", file.bytes}});
      if (IsTableSource(file.location)) rows.back()["position"] = DescribeTablePosition(file);
    }
  }
  std::vector<std::string> columns = {"stream", "file", "lines", "bytes"};
  if (std::ranges::any_of(rows, [](const ResultRow& row) { return row.contains("position"); })) {
    columns.emplace_back("position");
  }
  PrintRows(form, columns, rows);
}

void PrintStreamPartitions(const std::vector<StreamStatus>& streams, OutputForm form) {
  std::vector<ResultRow> rows;
  for (const StreamStatus& stream : streams) {
    for (const auto& [topic, position] : stream.topics) {
      for (size_t number = 0; number < position.partitions.size(); ++number) {
        rows.push_back({{"stream", stream.name},
                        {"topic", topic},
                        {"partition", number},
                        {"offset", position.partitions[number].offset}});
      }
    }
  }
  PrintRows(form, {"stream", "topic", "partition", "offset"}, rows);
}

void RunStreamList(const Context& context, const StreamFlags& flags) {
  const auto print = flags.each_file ? PrintStreamFiles : flags.each_partition ? PrintStreamPartitions : PrintStreams;
  print(ListStreams(context.OpenTable(flags.table), flags.stream), flags.form);
}

Table TableToChange(const Context& context, const StreamFlags& flags) {
  return Table::Load(context.OpenCatalog(), ParseTableName(flags.table), context.MakeRuntime());
}

CLI::App& AddStreamAction(CLI::App& parent, StreamFlags& flags, const std::string& name, const std::string& summary,
                          const std::vector<std::string>& examples) {
  CLI::App& action = AddCommand(parent, name, summary, examples);
  action.add_option("TABLE", flags.table, "NAMESPACE.NAME")->type_name("")->required();
  action
      .add_option_function<std::string>(
          "--stream", [&](const std::string& text) { flags.stream = text; }, "The stream's name")
      ->type_name("NAME");
  return action;
}

void AddResetFlags(CLI::App& command, StreamReset& reset) {
  command
      .add_option_function<std::string>(
          "--to", [&](const std::string& text) { reset.to = ParseResetTarget(text); },
          "Read all again, skip what is there, or go to a place in a topic. Without it, confirm the recorded positions")
      ->type_name("earliest|latest|TIME|PARTITION:OFFSET,...");
  command.add_option("--file", reset.files, "Only this file, folder, glob or table:NAMESPACE.NAME")
      ->type_name("PATH")
      ->allow_extra_args(false)
      ->needs("--to");
  command.add_option("--topic", reset.topics, "Only this topic, by name or as kafka://HOST:PORT/TOPIC")
      ->type_name("TOPIC")
      ->allow_extra_args(false)
      ->needs("--to");
  AddKafkaSettingsFlag(command, reset.kafka);
  AddFormatFlags(command, reset.format);
}

}  // namespace

void AddStreamCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(program, "stream", "Show or move the positions of a table's streams",
                                 {"calve stream list demo.events", "calve stream reset demo.events --to earliest"});
  command.require_subcommand(1);
  const auto flags = std::make_shared<StreamFlags>();

  CLI::App& list = AddStreamAction(command, *flags, "list", "Show how far each stream has read",
                                   {"calve stream list demo.events", "calve stream list demo.events --files"});
  list.add_flag("--files", flags->each_file, "A row for each file");
  list.add_flag("--partitions", flags->each_partition, "A row for each partition of a topic")->excludes("--files");
  AddOutputFlag(list, flags->form);
  list.callback([flags, &context] { RunStreamList(context, *flags); });

  CLI::App& reset = AddStreamAction(
      command, *flags, "reset", "Move a stream's positions; the table's rows stay",
      {"calve stream reset demo.events --to earliest", "calve stream reset demo.events --file events.jsonl --to latest",
       "calve stream reset shop.orders --to 0:1500,2:80"});
  AddResetFlags(reset, flags->reset);
  reset.callback([flags, &context] {
    Table table = TableToChange(context, *flags);
    ResetStream(table, flags->name(), flags->reset, *context.OpenStorage());
    Log(LogLevel::kNotice, Format("reset stream {} of {}", flags->name(), table.Label()));
  });

  AddStreamAction(command, *flags, "forget", "Remove a stream's positions; the table's rows stay",
                  {"calve stream forget demo.events --stream backfill"})
      .callback([flags, &context] {
        Table table = TableToChange(context, *flags);
        ForgetStream(table, flags->name());
        Log(LogLevel::kNotice, Format("forgot stream {} of {}", flags->name(), table.Label()));
      });
}

}  // namespace calve
