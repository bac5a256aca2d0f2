#include "cli/sql/script_run.h"

#include <array>
#include <utility>

#include "cli/print.h"
#include "cli/stop_signals.h"
#include "sql/text/script.h"
#include "stream/source/text_stream.h"

namespace calve {
namespace {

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
  ScriptRun(Console& console, const ScriptToRun& script)
      : console_(console), keeps_going_(script.keeps_going), splitter_(script.file == "-" ? "" : script.file) {}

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

}  // namespace

std::string ReadScript(const std::string& path) {
  std::string text;
  for (ScriptInput input(path); !input.ended();) text += input.Read();
  return text;
}

int RunScript(const SqlSession& session, Console& console, const ScriptToRun& script) {
  ScriptRun run(console, script);
  if (script.text) {
    run.Finish(*script.text);
  } else {
    run.ReadStandardInput();
  }
  if (run.status() != 0 || !session.in_transaction()) return run.status();
  if (StopSignals::received() != 0) return 128 + StopSignals::received();
  Fail(ErrorKind::kUsage, "the script ended inside a transaction, which was rolled back. End it with COMMIT");
}

}  // namespace calve
