#include <ranges>

#include "base/log.h"
#include "cli/command.h"
#include "cli/ingest/format_flags.h"
#include "cli/print.h"
#include "storage/local_storage.h"
#include "stream/admin.h"

namespace calve {
namespace {

struct StreamFlags {
  std::string table;
  std::optional<std::string> stream;
  OutputForm form = OutputForm::kTable;
  bool each_file = false;
  ResetTo to = ResetTo::kRecorded;
  std::vector<std::string> files;
  FormatOptions format;

  std::string name() const { return stream.value_or("default"); }
};

ResultRow StreamRow(const StreamStatus& stream) {
  int64_t bytes = 0;
  for (const FilePosition& file : stream.files | std::views::values) bytes += file.bytes;
  return {{"stream", stream.name},
          {"records", stream.records},
          {"files", stream.files.size()},
          {"bytes", bytes},
          {"committed_at", TimeText(stream.committed_ms)},
          {"doubt", stream.doubt.empty() ? ResultRow() : ResultRow(stream.doubt)}};
}

void RunStreamList(const Context& context, const StreamFlags& flags) {
  std::vector<ResultRow> rows;
  for (const StreamStatus& stream : ListStreams(context.OpenTable(flags.table), flags.stream)) {
    if (!flags.each_file) {
      rows.push_back(StreamRow(stream));
      continue;
    }
    for (const FilePosition& file : stream.files | std::views::values) {
      rows.push_back({{"stream", stream.name}, {"file", file.location}, {"lines", file.lines}, {"bytes", file.bytes}});
    }
  }
  const std::vector<std::string> file_columns = {"stream", "file", "lines", "bytes"};
  const std::vector<std::string> stream_columns = {"stream", "records", "files", "bytes", "committed_at", "doubt"};
  PrintRows(flags.form, flags.each_file ? file_columns : stream_columns, rows);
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

}  // namespace

void AddStreamCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(program, "stream", "Show or move the positions of a table's streams",
                                 {"calve stream list demo.events", "calve stream reset demo.events --to earliest"});
  command.require_subcommand(1);
  const auto flags = std::make_shared<StreamFlags>();

  CLI::App& list = AddStreamAction(command, *flags, "list", "Show how far each stream has read",
                                   {"calve stream list demo.events", "calve stream list demo.events --files"});
  list.add_flag("--files", flags->each_file, "A row for each file");
  AddOutputFlag(list, flags->form);
  list.callback([flags, &context] { RunStreamList(context, *flags); });

  CLI::App& reset = AddStreamAction(command, *flags, "reset", "Move a stream's positions; the table's rows stay",
                                    {"calve stream reset demo.events --to earliest",
                                     "calve stream reset demo.events --file events.jsonl --to latest"});
  AddChoiceFlag(reset, "--to", flags->to, {{"earliest", ResetTo::kEarliest}, {"latest", ResetTo::kLatest}},
                "Read the files again, or skip what they hold. Without it, confirm the recorded positions");
  reset.add_option("--file", flags->files, "Only this file, folder or glob (default: every file read so far)")
      ->type_name("PATH")
      ->allow_extra_args(false)
      ->needs("--to");
  AddFormatFlags(reset, flags->format);
  reset.callback([flags, &context] {
    Table table = TableToChange(context, *flags);
    ResetStream(table, flags->name(), flags->to, *LocalStorage(), flags->files, flags->format);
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
