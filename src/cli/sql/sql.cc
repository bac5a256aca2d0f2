#include <unistd.h>

#include "cli/command.h"
#include "cli/print.h"
#include "cli/sql/console.h"
#include "cli/sql/script_run.h"
#include "cli/sql/shell.h"
#include "cli/stop_signals.h"

namespace calve {
namespace {

struct SqlFlags {
  ScriptToRun script;
  OutputForm form = OutputForm::kTable;
  SqlOptions options;
};

int RunSql(const Context& context, SqlFlags flags) {
  if (flags.script.file != "-") flags.script.text = ReadScript(flags.script.file);
  flags.options.catalog = ResolveCatalog(context.choice);
  flags.options.config_file = context.choice.config;
  SqlSession session(flags.options, context.MakeRuntime());
  const StopSignals signals(session.interrupted());
  Console console(session, flags.form, context.logs_json);
  if (!flags.script.text && isatty(STDIN_FILENO) != 0) return RunShell(session, console);
  return RunScript(session, console, flags.script);
}

}  // namespace

void AddSqlCommand(CLI::App& program, Context& context) {
  CLI::App& command =
      AddCommand(program, "sql", "Run SQL: a script, or an interactive shell",
                 {"calve sql", "calve sql -c 'SELECT count(*) FROM demo.events'", "calve sql pipeline.sql"});
  const auto flags = std::make_shared<SqlFlags>();
  CLI::Option* file =
      command.add_option("FILE", flags->script.file, "A script (default: standard input; on a terminal, a shell)")
          ->type_name("");
  command
      .add_option_function<std::string>(
          "-c,--command", [flags](const std::string& text) { flags->script.text = text; }, "Run these statements")
      ->type_name("TEXT")
      ->excludes(file);
  command.add_flag("--keep-going", flags->script.keeps_going, "Go on after a statement fails");
  AddOutputFlag(command, flags->form, {"table", "json", "csv", "parquet", "arrow"});
  AddMemoryFlags(command, [flags](int64_t bytes) { flags->options.memory_limit = bytes; }, flags->options.spill_folder);
  command.callback([flags, &context] { context.exit_status = RunSql(context, *flags); });
}

}  // namespace calve
