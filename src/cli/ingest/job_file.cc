#include "cli/ingest/job_file.h"

#include <algorithm>

#include "cli/ingest/job_yaml.h"

namespace calve {
namespace {

using JobShape = JobEntry::Shape;

[[noreturn]] void RefuseEntry(const JobEntry& entry, std::string_view cause) {
  Fail(ErrorKind::kUsage, "{}: {} {}", entry.place, entry.key, cause);
}

CLI::Option& OptionFor(CLI::App& command, const JobEntry& entry) {
  const bool is_barred = entry.key == "job" || entry.key == "help" || entry.key == "version";
  for (CLI::App* app = &command; app != nullptr && !is_barred; app = app->get_parent()) {
    for (CLI::Option* option : app->get_options()) {
      if (option->check_lname(entry.key)) return *option;
    }
  }
  // A line that lacks its colon may have a secret in what was taken for the key.
  Fail(ErrorKind::kUsage, "{}: unknown key {}. The keys are source, table and the flags of `calve {} --help`",
       entry.place, Quote(entry.key.substr(0, entry.key.find_first_of("=: "))), command.get_name());
}

std::string SwitchValue(const JobEntry& entry) {
  const std::string word = entry.shape == JobShape::kScalar ? ToLower(entry.values.front()) : "";
  if (word == "true" || word == "yes" || word == "on") return "true";
  if (word != "false" && word != "no" && word != "off") RefuseEntry(entry, "takes true or false");
  return "false";
}

// The file's pairs, but for the keys that the command line has too, and then the command line's.
std::vector<std::string> MergedPairs(const JobEntry& entry, const std::vector<std::string>& given) {
  const auto key_of = [](const std::string& pair) { return pair.substr(0, pair.find('=')); };
  std::vector<std::string> pairs;
  for (const std::string& pair : entry.values) {
    if (!pair.contains('=') || pair.starts_with('=')) RefuseEntry(entry, "takes a map, with `KEY: VALUE` on each line");
    if (!std::ranges::contains(given, key_of(pair), key_of)) pairs.push_back(pair);
  }
  pairs.append_range(given);
  return pairs;
}

// What the flag is to take. None if it is to stay as it is.
std::vector<std::string> ValuesFor(const CLI::Option& option, const JobEntry& entry) {
  const std::string type = option.get_type_name();
  if (type.starts_with("KEY=VALUE")) return MergedPairs(entry, option.results());
  if (entry.shape == JobShape::kMap) RefuseEntry(entry, "takes no map");
  if (option.count() > 0) return {};
  if (option.get_items_expected_max() == 0) {
    return SwitchValue(entry) == "true" ? std::vector<std::string>{"true"} : std::vector<std::string>();
  }
  if (entry.shape == JobShape::kScalar || option.get_items_expected_max() > 1) return entry.values;
  if (!type.contains(',') && type != "COLUMNS" && type != "TERMS") RefuseEntry(entry, "takes one value, not a list");
  return {Join(entry.values, ",")};
}

void ApplyEntry(CLI::Option& option, const JobEntry& entry) {
  const std::vector<std::string> values = ValuesFor(option, entry);
  if (values.empty()) return;
  const auto refuse = [&](std::string_view cause) {
    if (entry.variables.empty()) Fail(ErrorKind::kUsage, "{}: {}", entry.place, cause);
    RefuseEntry(entry, Format("cannot take what it gets from the variable {}; it takes {}",
                              Join(entry.variables, " or "), option.get_type_name()));
  };
  try {
    option.clear();
    option.add_result(values);
    option.run_callback();
  } catch (const Error& error) {
    refuse(error.what());
  } catch (const CLI::Error& error) {
    refuse(error.what());
  }
}

// The command line has the sources and the table, or one word for whichever the file lacks.
void ApplyWords(CLI::Option& words, const JobEntry* sources, const JobEntry* table, const std::string& path) {
  if (sources != nullptr && (sources->shape == JobShape::kMap || sources->values.empty())) {
    RefuseEntry(*sources, "takes a name or a list of names");
  }
  if (table != nullptr && table->shape != JobShape::kScalar) RefuseEntry(*table, "takes one name");
  std::vector<std::string> all = words.results();
  if (all.size() > 1) return;
  if (sources != nullptr && table != nullptr && !all.empty()) {
    Fail(ErrorKind::kUsage, "{} has a source and a table. To replace them, give both", path);
  }
  if (sources != nullptr) all.insert_range(all.begin(), sources->values);
  if (table != nullptr) all.push_back(table->values.front());
  if ((sources != nullptr ? 1 : 0) + (table != nullptr ? 1 : 0) + words.count() < 2) {
    Fail(ErrorKind::kUsage, "{} has no `{}`, and the command line gives none", path,
         sources == nullptr ? "source" : "table");
  }
  words.clear();
  words.add_result(all);
  words.run_callback();
}

void ApplyJobFile(CLI::App& command, CLI::Option& words, const std::string& path) {
  const CLI::App& program = *command.get_parent();
  const bool chose_catalog = program.count("--warehouse") + program.count("--catalog") > 0;
  const std::vector<JobEntry> entries = ReadJobFile(path);
  const JobEntry* sources = nullptr;
  const JobEntry* table = nullptr;
  for (const JobEntry& entry : entries) {
    if (entry.key == "source") {
      sources = &entry;
    } else if (entry.key == "table") {
      table = &entry;
    } else if (!chose_catalog || (entry.key != "warehouse" && entry.key != "catalog")) {
      ApplyEntry(OptionFor(command, entry), entry);
    }
  }
  ApplyWords(words, sources, table, path);
}

}  // namespace

void AddJobFlag(CLI::App& command, CLI::Option& words) {
  const auto apply = [&command, &words](const std::string& path) { ApplyJobFile(command, words, path); };
  command.add_option_function<std::string>("--job", apply, "Take the sources, the table and any flags from YAML")
      ->type_name("FILE")
      ->callback_priority(CLI::CallbackPriority::PreRequirementsCheck);
}

}  // namespace calve
