#include "sql/connectors/option_reader.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/text.h"

namespace calve {

std::optional<Milliseconds> ParseFlinkDuration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kUnits = {
      {{"ms", " ms milli millis millisecond milliseconds "},
       {"s", " s sec secs second seconds "},
       {"m", " m min mins minute minutes "},
       {"h", " h hour hours "},
       {"d", " d day days "}}};
  text = Trim(text);
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string unit = digits == text.size() ? "ms" : ToLower(Trim(text.substr(digits)));
  for (const auto& [name, spellings] : kUnits) {
    if (spellings.contains(" " + unit + " ")) return ParseDuration(Format("{}{}", text.substr(0, digits), name));
  }
  return std::nullopt;
}

void OptionReader::Add(const Statement& statement, const OptionList& options) {
  for (const auto& [key, value] : options.values) {
    const auto offset = options.offsets.find(key);
    entries_[key] = {
        .value = value, .statement = statement, .offset = offset != options.offsets.end() ? offset->second : 0};
  }
}

std::optional<std::string> OptionReader::Take(const std::string& key) {
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) return std::nullopt;
  entry->second.is_taken = true;
  return entry->second.value;
}

std::string OptionReader::Require(const std::string& key) {
  std::optional<std::string> value = Take(key);
  if (!value || Trim(*value).empty()) FailAt(key, Format("the option '{}' is needed", key));
  return *std::move(value);
}

std::optional<bool> OptionReader::TakeFlag(const std::string& key) {
  return TakeChoice(key, {"true", "false"}).transform([](const std::string& word) { return word == "true"; });
}

std::optional<int64_t> OptionReader::TakeInteger(const std::string& key) {
  const std::optional<std::string> text = Take(key);
  if (text && !ParseInteger(*text)) FailAt(key, Format("'{}' takes a whole number, not {}", key, Quote(*text)));
  return text.and_then(ParseInteger);
}

std::optional<char> OptionReader::TakeCharacter(const std::string& key) {
  const std::optional<std::string> text = Take(key);
  if (!text) return std::nullopt;
  if (*text == "\\t") return '\t';
  if (text->size() != 1) FailAt(key, Format("'{}' takes one ASCII character, not {}", key, Quote(*text)));
  return text->front();
}

std::optional<Milliseconds> OptionReader::TakeDuration(const std::string& key) {
  const std::optional<std::string> text = Take(key);
  if (text && !ParseFlinkDuration(*text)) {
    FailAt(key, Format("'{}' takes a duration such as '10s', not {}", key, Quote(*text)));
  }
  return text.and_then(ParseFlinkDuration);
}

std::optional<std::string> OptionReader::TakeChoice(const std::string& key,
                                                    std::initializer_list<std::string_view> choices) {
  const std::optional<std::string> text = Take(key);
  if (!text) return std::nullopt;
  for (const std::string_view choice : choices) {
    if (ToLower(choice) == ToLower(*text)) return std::string(choice);
  }
  FailAt(key,
         Format("'{}' cannot be {}. Calve has: {}", key, Quote(*text), Join({choices.begin(), choices.end()}, ", ")));
}

Properties OptionReader::TakeAll(std::string_view prefix) {
  Properties taken;
  for (auto& [key, entry] : entries_) {
    if (key.starts_with(prefix) && !std::exchange(entry.is_taken, true)) taken[key.substr(prefix.size())] = entry.value;
  }
  return taken;
}

void OptionReader::Finish(std::string_view owner) const {
  for (const auto& [key, entry] : entries_) {
    if (!entry.is_taken)
      FailAt(key, Format("{} is unknown to {}, or does not go with the other options", Quote(key), owner));
  }
}

void OptionReader::FailAt(const std::string& key, std::string_view problem) const {
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) statement_.FailAt(offset_, problem);
  entry->second.statement.FailAt(entry->second.offset, problem);
}

}  // namespace calve
