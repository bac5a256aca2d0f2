#include "data/output/json_text.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/text.h"

namespace calve {
namespace {

bool IsPlainInJson(char c) { return c >= 0x20 && c != '"' && c != '\\' && static_cast<unsigned char>(c) < 0x80; }

// Appends the first character of `text`, which is not plain, and returns its length.
size_t AppendJsonCharacter(std::string_view text, std::string& out) {
  constexpr std::string_view kSpecial = "\"\\\n\r\t";
  constexpr std::string_view kEscaped = "\"\\nrt";
  if (static_cast<unsigned char>(text.front()) >= 0x80) {
    int32_t code_point = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code_point);
    out += length > 0 ? text.substr(0, length) : "\\ufffd";  // Another writer's file may hold any bytes.
    return length > 0 ? length : 1;
  }
  out += '\\';
  if (const size_t special = kSpecial.find(text.front()); special != std::string_view::npos) {
    out += kEscaped[special];
  } else {
    out += "u00" + ToHex(text.substr(0, 1));
  }
  return 1;
}

}  // namespace

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  while (true) {
    const size_t plain = std::ranges::find_if_not(text, [](char c) { return IsPlainInJson(c); }) - text.begin();
    out += text.substr(0, plain);
    if (plain == text.size()) break;
    text.remove_prefix(plain + AppendJsonCharacter(text.substr(plain), out));
  }
  out += '"';
}

}  // namespace calve
