#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>

namespace calve {

// In quotes. Bytes that are not UTF-8 become U+FFFD.
void AppendJsonString(std::string_view text, std::string& out);

// `number` is finite. A float always has a point or an exponent, so that a reader which infers types sees a float.
template <typename Number>
void AppendNumber(Number number, std::string& out) {
  std::array<char, 32> buffer{};
  const std::string_view text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number).ptr);
  out += text;
  if (std::is_floating_point_v<Number> && !text.contains('.') && !text.contains('e')) out += ".0";
}

}  // namespace calve
