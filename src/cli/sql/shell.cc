#include "cli/sql/shell.h"

#include <csignal>

#include "base/log.h"
#include "base/version.h"
#include "cli/sql/line_editor.h"
#include "cli/stop_signals.h"
#include "data/output/text_table.h"
#include "sql/text/script.h"

namespace calve {
namespace {

constexpr std::string_view kShellHelp =
    "End each statement with a semicolon. SHOW CATALOGS, SHOW DATABASES, SHOW TABLES and DESCRIBE name look around.\n"
    "Tab completes a word, Up recalls a statement, Ctrl-C cancels, and Ctrl-D or quit leaves.";

class Shell {
 public:
  Shell(SqlSession& session, Console& console)
      : session_(session),
        console_(console),
        editor_([this](const std::string& line) { return session_.Complete(entry_ + line); }) {}

  int Run() {
    Log(LogLevel::kNotice, Format("calve {}. Type help for help.", Version()));
    while (StopSignals::received() != SIGTERM) {
      StopSignals::ForgetInterrupt();
      const std::optional<std::string> line = editor_.Read(Prompt());
      if (StopSignals::received() != 0) {
        Reset();
      } else if (!line || !TakeLine(*line)) {
        break;
      }
    }
    if (session_.in_transaction()) Log(LogLevel::kWarning, "the open transaction was rolled back");
    return StopSignals::received() == SIGTERM ? 128 + SIGTERM : 0;
  }

 private:
  std::string Prompt() const {
    if (!entry_.empty()) return "  -> ";
    return Format("{}{}> ", Printable(session_.Position()), session_.in_transaction() ? "*" : "");
  }

  // False to leave.
  bool TakeLine(const std::string& line) {
    const std::string word = ToLower(Trim(line));
    if (entry_.empty() && (word == "quit" || word == "quit;" || word == "exit" || word == "exit;")) return false;
    if (entry_.empty() && (word == "help" || word == "help;")) {
      Log(LogLevel::kNotice, kShellHelp);
      return true;
    }
    entry_ += line;
    splitter_.Feed(line);
    while (std::optional<Statement> statement = splitter_.Next()) statements_.push_back(*std::move(statement));
    if (splitter_.is_within_statement()) return true;
    if (!statements_.empty()) editor_.Remember(std::string(Trim(entry_)));
    RunStatements();
    Reset();
    return true;
  }

  void RunStatements() {
    for (const Statement& statement : statements_) {
      if (console_.Run(statement)) return;
      if (StopSignals::received() != 0) {
        Log(LogLevel::kNotice, "stopped");
        return;
      }
    }
  }

  void Reset() {
    entry_.clear();
    statements_.clear();
    splitter_ = ScriptSplitter();
  }

  SqlSession& session_;
  Console& console_;
  LineEditor editor_;
  std::string entry_;  // The lines since the last that ended a statement.
  ScriptSplitter splitter_;
  std::vector<Statement> statements_;
};

}  // namespace

int RunShell(SqlSession& session, Console& console) { return Shell(session, console).Run(); }

}  // namespace calve
