#include <unistd.h>

#include <array>
#include <utility>

#include "cli/command.h"
#include "cli/print.h"
#include "cli/sql/console.h"
#include "cli/sql/shell.h"
#include "cli/stop_signals.h"
#include "sql/text/script.h"
#include "stream/source/text_stream.h"

namespace calve {
namespace {

struct SqlFlags {
  std::optional<std::string> text;
  std::string file = "-";
  bool keeps_going = false;
  OutputForm form = OutputForm::kTable;
  SqlOptions options;
};

// A script's text, in UTF-8 if it was UTF-16. It may come through a pipe.
class ScriptInput {
 public:
  explicit ScriptInput(const std::string& path)
      : text_(StreamOfPipe(path, paused_), path, options_, /*may_grow=*/false) {}

  bool ended() const { return text_.ended(); }

  // What comes within a short wait.
  std::string_view Read() {
    if (!text_.Prepare(/*sample_bytes=*/1)) return {};
    return {buffer_.data(), text_.Read(buffer_)};
  }

 private:
  bool paused_ = false;
  FormatOptions options_;
  TextStream text_;
  std::array<char, 1 << 16> buffer_{};
};

// Runs a script's statements, each as soon as it has arrived.
class ScriptRun {
 public:
  ScriptRun(Console& console, const SqlFlags& flags)
      : console_(console), keeps_going_(flags.keeps_going), splitter_(flags.file == "-" ? "" : flags.file) {}

  int status() const { return status_; }

  // False once the script has stopped.
  bool Feed(std::string_view lines) {
    splitter_.Feed(lines);
    while (const std::optional<Statement> statement = splitter_.Next()) {
      if (!Run(*statement)) return false;
    }
    return true;
  }

  void Finish(std::string_view rest) {
    if (!Feed(rest)) return;
    if (const std::optional<Statement> last = splitter_.Finish()) Run(*last);
  }

  void ReadStandardInput() {
    std::string pending;
    ScriptInput input("-");
    while (StopSignals::received() == 0) {
      if (input.ended()) {
        Finish(pending);
        return;
      }
      const std::string_view arrived = input.Read();
      const size_t whole = arrived.rfind('\n') + 1;
      pending += arrived.substr(0, whole);
      if (whole > 0 && !Feed(std::exchange(pending, {}))) return;
      pending += arrived.substr(whole);
    }
    // A stream that a signal ends is done, unless more was to follow it.
    splitter_.Feed(pending);
    if (!ended_by_signal_ || splitter_.Next() || splitter_.is_within_statement()) Stopped();
  }

 private:
  bool Stopped() {
    const int signal = StopSignals::received();
    if (signal != 0) status_ = 128 + signal;
    return signal != 0;
  }

  bool Run(const Statement& statement) {
    if (Stopped()) return false;
    if (output_closed_) Fail(ErrorKind::kIo, "standard output was closed, so the rest of the script did not run");
    std::optional<ErrorKind> failure;
    try {
      failure = console_.Run(statement);
    } catch (const OutputClosed&) {
      output_closed_ = true;
    }
    ended_by_signal_ = StopSignals::received() != 0;
    if (!failure) return true;
    if (status_ == 0) status_ = failure == ErrorKind::kUsage ? 2 : 1;
    return !Stopped() && keeps_going_;
  }

  Console& console_;
  bool keeps_going_;
  ScriptSplitter splitter_;
  int status_ = 0;
  bool ended_by_signal_ = false;
  bool output_closed_ = false;
};

// Whole, so that a long run does not meet later edits.
std::string ReadScript(const std::string& path) {
  std::string text;
  for (ScriptInput input(path); !input.ended();) text += input.Read();
  return text;
}

int RunScript(Console& console, const SqlSession& session, const SqlFlags& flags) {
  ScriptRun script(console, flags);
  if (flags.text) {
    script.Finish(*flags.text);
  } else {
    script.ReadStandardInput();
  }
  if (script.status() != 0 || !session.in_transaction()) return script.status();
  if (StopSignals::received() != 0) return 128 + StopSignals::received();
  Fail(ErrorKind::kUsage, "the script ended inside a transaction, which was rolled back. End it with COMMIT");
}

int RunSql(const Context& context, SqlFlags flags) {
  if (flags.file != "-") flags.text = ReadScript(flags.file);
  flags.options.catalog = ResolveCatalog(context.choice);
  flags.options.config_file = context.choice.config;
  SqlSession session(flags.options, context.MakeRuntime());
  const StopSignals signals(session.interrupted());
  Console console(session, flags.form, context.logs_json);
  if (!flags.text && isatty(STDIN_FILENO) != 0) return RunShell(session, console);
  return RunScript(console, session, flags);
}

}  // namespace

void AddSqlCommand(CLI::App& program, Context& context) {
  CLI::App& command =
      AddCommand(program, "sql", "Run SQL: a script, or an interactive shell",
                 {"calve sql", "calve sql -c 'SELECT count(*) FROM demo.events'", "calve sql pipeline.sql"});
  const auto flags = std::make_shared<SqlFlags>();
  CLI::Option* file =
      command.add_option("FILE", flags->file, "A script (default: standard input; on a terminal, a shell)")
          ->type_name("");
  command
      .add_option_function<std::string>(
          "-c,--command", [flags](const std::string& text) { flags->text = text; }, "Run these statements")
      ->type_name("TEXT")
      ->excludes(file);
  command.add_flag("--keep-going", flags->keeps_going, "Go on after a statement fails");
  AddOutputFlag(command, flags->form, {"table", "json", "csv", "parquet", "arrow"});
  AddMemoryFlags(command, [flags](int64_t bytes) { flags->options.memory_limit = bytes; }, flags->options.spill_folder);
  command.callback([flags, &context] { context.exit_status = RunSql(context, *flags); });
}

}  // namespace calve
