#include "storage/properties.h"

#include <charconv>

#include "base/error.h"

namespace calve {

std::string FirstProperty(const StorageProperties& properties, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto found = properties.find(name); found != properties.end() && !found->second.empty()) {
      return found->second;
    }
  }
  return "";
}

std::optional<bool> FlagProperty(const StorageProperties& properties, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const std::string text = ToLower(FirstProperty(properties, {name}));
    if (text == "true" || text == "false") return text == "true";
    if (!text.empty()) Fail(ErrorKind::kUsage, "the property {} must be true or false, not {}", name, Quote(text));
  }
  return std::nullopt;
}

std::optional<double> NumberProperty(const StorageProperties& properties, std::string_view name) {
  const std::string text = FirstProperty(properties, {name});
  if (text.empty()) return std::nullopt;
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_in_range = number >= 0 && number < 1e15;
  if (error != std::errc() || end != text.data() + text.size() || !is_in_range) {
    Fail(ErrorKind::kUsage, "the property {} must be a number that is not negative, not {}", name, Quote(text));
  }
  return number;
}

}  // namespace calve
