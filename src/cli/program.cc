#include "cli/program.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <new>
#include <tuple>

#include "base/error.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/version.h"
#include "cli/command.h"
#include "cli/log_format.h"
#include "cli/print.h"
#include "data/output/text_table.h"

namespace calve {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;

void PrepareProcess() {
  // Arrow's own allocator suits a program that keeps its batches. This one streams them, and that allocator would hand
  // each one's memory back to the kernel, to be cleared for the next.
  setenv("ARROW_DEFAULT_MEMORY_POOL", "system", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe): no thread runs yet
  mallopt(M_MMAP_THRESHOLD, 8 << 20);                            // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 16 << 20);                           // NOLINT(concurrency-mt-unsafe)
  // A closed pipe and a file size limit then show as errors of the write that meets them.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  // A closed standard stream would pass its number to the next file opened. Its stand-in refuses to be used.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void AddGlobalFlags(CLI::App& program, Context& context) {
  const auto add_text = [&](const char* name, const char* type, std::optional<std::string>& value, const char* help) {
    program.add_option_function<std::string>(
               name, [&value](const std::string& text) { value = text; }, help)
        ->type_name(type);
  };
  add_text("--warehouse", "DIR", context.choice.warehouse,
           "The embedded catalog and its tables (CALVE_WAREHOUSE; default: ./warehouse)");
  add_text("--catalog", "NAME", context.choice.catalog, "A catalog from a config file (CALVE_CATALOG)");
  add_text("--config", "FILE", context.choice.config,
           "The config file (default: ./calve.yaml, ~/.config/calve/calve.yaml, .pyiceberg.yaml)");
  AddNumberFlag(
      program, "--threads", 1, 1024, [&](int64_t count) { context.threads = count; },
      "Threads that compute (default: one for each core)");
  AddLogFormatFlag(program, context);

  Limits& limits = ProcessLimits();
  AddSizeFlag(
      program, "--max-record-size", [&](int64_t bytes) { limits.record_bytes = bytes; },
      "Limit on one record (default: 64MiB)");
  // Nesting is followed by recursion, so a thread's stack bounds it.
  AddNumberFlag(
      program, "--max-nesting", 1, 1000, [&](int64_t levels) { limits.nesting = static_cast<int32_t>(levels); },
      "Limit on the levels of a record, schema or predicate (default: 100)");
  AddNumberFlag(
      program, "--max-columns", 1, std::numeric_limits<int32_t>::max(),
      [&](int64_t count) { limits.inferred_columns = static_cast<int32_t>(count); },
      "Limit on the columns that inference creates (default: 10000)");
  AddSizeFlag(
      program, "--max-block-size", [&](int64_t bytes) { limits.block_bytes = bytes; },
      "Limit on a decompressed metadata file or Avro block (default: 1GiB)");
}

void Define(CLI::App& program, Context& context) {
  program.get_formatter()->enable_footer_formatting(false);
  program.set_version_flag("--version", Format("calve {}", Version()), "Print the version and exit");
  program.footer(
      "Examples:\n"
      "  calve ingest events.jsonl demo.events\n"
      "  calve scan demo.events --limit 10\n\n"
      "These flags stand before or after the command. `calve COMMAND --help` shows a command's own.");
  program.require_subcommand(0, 1);
  AddGlobalFlags(program, context);
  for (const auto add : {AddIngestCommand, AddScanCommand, AddSqlCommand, AddChangesCommand, AddListCommand,
                         AddDescribeCommand, AddHistoryCommand, AddCheckCommand, AddStreamCommand, AddRetryCommand,
                         AddRetypeCommand, AddMaintainCommand, AddDropCommand, AddServeCommand, AddCompletionCommand}) {
    add(program, context);
  }
}

// "calve stream list", as far as the line was understood.
std::string CommandPath(const CLI::App& command) {
  const std::vector<CLI::App*> inner = command.get_subcommands();
  return inner.empty() ? command.get_name() : Format("{} {}", command.get_name(), CommandPath(*inner.front()));
}

// Only the first is named, and without its value, since the rest may be a secret meant for a mistyped flag.
std::string DescribeUnexpected(const CLI::App& program) {
  const std::vector<std::string> words = program.remaining(/*recurse=*/true);
  const std::string word = words.empty() ? "" : words.front().substr(0, words.front().find('='));
  if (word.starts_with('-')) return Format("unknown flag {}", Quote(word));
  return Format("{} {}", program.get_subcommands().empty() ? "unknown command" : "unexpected argument", Quote(word));
}

int ParseAndRun(int argc, const char* const* argv) {
  Context context;
  CLI::App program("Calve turns streams into Apache Iceberg tables, exactly once.", "calve");
  Define(program, context);
  try {
    program.parse(argc, argv);
    if (program.get_subcommands().empty()) throw CLI::RequiredError("a command");
  } catch (const CLI::CallForVersion& version) {
    Print(Format("{}\n", version.what()));
  } catch (const CLI::Success&) {
    Print(program.help());
  } catch (const CLI::ParseError& error) {
    const bool unexpected = program.remaining_size(/*recurse=*/true) > 0;
    Fail(ErrorKind::kUsage, "{}. See `{} --help`", unexpected ? DescribeUnexpected(program) : error.what(),
         CommandPath(program));
  }
  return context.exit_status;
}

}  // namespace

int RunProgram(int argc, const char* const* argv) {
  PrepareProcess();
  try {
    return ParseAndRun(argc, argv);
  } catch (const OutputClosed&) {
    return 0;
  } catch (const Error& error) {
    Log(LogLevel::kError, Printable(error.what()));
    return error.kind() == ErrorKind::kUsage ? kExitUsage : kExitFailed;
  } catch (const std::bad_alloc&) {
    Log(LogLevel::kError, "out of memory");
  } catch (const std::exception& error) {
    Log(LogLevel::kError, Printable(error.what()));
  }
  return kExitFailed;
}

}  // namespace calve
