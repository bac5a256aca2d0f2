#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "catalog/config.h"
#include "data/output/row_writer.h"
#include "table/table.h"

// What commands are built from. A command declares its flags, and does its work in a callback, which runs once the
// whole line has been read. It fails by throwing an Error: kUsage exits with 2, any other kind with 1.
namespace calve {

// The global flags, and what they open.
struct Context {
  CatalogChoice choice;
  int64_t threads = 0;
  bool logs_json = false;
  bool skips_cache = false;  // Of remote files.
  int exit_status = 0;       // For a command that ends without an error.

  // For the library, which chooses and opens its catalog once.
  std::optional<CatalogConfig> resolved;
  std::shared_ptr<Catalog> opened;

  CatalogConfig Config() const;
  Runtime MakeRuntime() const { return SystemRuntime(static_cast<int>(threads)); }
  std::shared_ptr<Catalog> OpenCatalog() const;

  // For files that belong to no table, with the properties of the chosen catalog.
  std::shared_ptr<Storage> OpenStorage() const;

  // For commands that only read: by name, or by the path of a table's folder or metadata file.
  Table OpenTable(const std::string& name_or_path) const;
};

void AddChangesCommand(CLI::App& program, Context& context);
void AddCheckCommand(CLI::App& program, Context& context);
void AddCompletionCommand(CLI::App& program, Context& context);
void AddDescribeCommand(CLI::App& program, Context& context);
void AddDropCommand(CLI::App& program, Context& context);
void AddHistoryCommand(CLI::App& program, Context& context);
void AddIngestCommand(CLI::App& program, Context& context);
void AddListCommand(CLI::App& program, Context& context);
void AddMaintainCommand(CLI::App& program, Context& context);
void AddRetryCommand(CLI::App& program, Context& context);
void AddRetypeCommand(CLI::App& program, Context& context);
void AddScanCommand(CLI::App& program, Context& context);
void AddServeCommand(CLI::App& program, Context& context);
void AddSqlCommand(CLI::App& program, Context& context);
void AddStreamCommand(CLI::App& program, Context& context);

// Each example is a whole command line, for --help.
CLI::App& AddCommand(CLI::App& parent, const std::string& name, const std::string& summary,
                     const std::vector<std::string>& examples);

// The TABLE that Context::OpenTable() takes.
void AddTableOrPath(CLI::App& command, std::string& table);

// --output, for results that PrintRows() shows unless more forms are given.
void AddOutputFlag(CLI::App& command, OutputForm& form, const std::vector<std::string>& forms = {"table", "json"});

// A flag that takes one of a few words, and sets `value` to what that word stands for.
template <typename T>
CLI::Option* AddChoiceFlag(CLI::App& command, const std::string& name, T& value,
                           const std::vector<std::pair<std::string, T>>& choices, const std::string& help) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.first);
  const auto set = [=, &value](const std::string& word) {
    const auto found = std::ranges::find(words, word);
    if (found == words.end())
      Fail(ErrorKind::kUsage, "{} takes one of {}, not {}", name, Join(words, ", "), Quote(word));
    value = choices[found - words.begin()].second;
  };
  return command.add_option_function<std::string>(name, set, help)->type_name(Join(words, "|"));
}

// Flags that hand `set` a decimal number from `least` to `most`, or a positive size such as 512MiB.
CLI::Option* AddNumberFlag(CLI::App& command, const std::string& name, int64_t least, int64_t most,
                           const std::function<void(int64_t)>& set, const std::string& help);
CLI::Option* AddSizeFlag(CLI::App& command, const std::string& name, const std::function<void(int64_t)>& set,
                         const std::string& help);

// --memory-limit and --spill-dir.
void AddMemoryFlags(CLI::App& command, const std::function<void(int64_t)>& set_limit, std::string& spill_folder);

}  // namespace calve
