#include "api/state.h"

#include <algorithm>

#include "table/change/table_outline.h"

namespace calve::api {

calve::Table TableState::Current() {
  const std::scoped_lock lock(mutex_);
  if (!table_.name().name.empty()) table_.Refresh();
  return table_;
}

void ParseFlags(CLI::App& command, const Flags& flags) {
  command.set_help_flag();
  std::vector<std::string> words;
  for (const auto& [name, value] : flags) {
    const CLI::Option* option = command.get_option_no_throw("--" + name);
    if (option == nullptr || !option->check_lname(name)) {
      Fail(ErrorKind::kUsage, "{} has no option {}", command.get_name(), Quote(name));
    }
    if (option->get_items_expected_max() > 0) {
      // After "=", an empty value would count as none.
      words.append_range(value.empty() ? std::vector{"--" + name, value} : std::vector{Format("--{}={}", name, value)});
    } else if (value == "true") {
      words.push_back("--" + name);
    } else if (value != "false") {
      Fail(ErrorKind::kUsage, "--{} takes true or false, not {}", name, Quote(value));
    }
  }
  std::ranges::reverse(words);
  try {
    command.parse(words);
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorKind::kUsage, error.what());
  }
}

calve::Properties PropertiesToStore(const Properties& properties) {
  calve::Properties stored(properties.begin(), properties.end());
  if (const std::optional<std::string> key = FindCredential(stored))
    throw Error(ErrorKind::kUsage, RefusalToStore(*key));
  return stored;
}

}  // namespace calve::api
