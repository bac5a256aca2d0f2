#pragma once

#include <optional>
#include <string>

#include "cli/sql/console.h"

namespace calve {

struct ScriptToRun {
  std::optional<std::string> text;  // Without it, statements run as they come from standard input.
  std::string file = "-";           // Where the text is from, for messages.
  bool keeps_going = false;         // After a statement has failed.
};

// Whole, so that a long run does not meet later edits.
std::string ReadScript(const std::string& path);

// Returns the exit status. kUsage if the script ends inside a transaction. Needs a live StopSignals.
int RunScript(const SqlSession& session, Console& console, const ScriptToRun& script);

}  // namespace calve
