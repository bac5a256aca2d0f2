#include "base/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace calve {
namespace {

struct Unit {
  std::string_view suffix;
  double factor;
};

std::optional<int64_t> ParseQuantity(std::string_view text, std::span<const Unit> units) {
  text = Trim(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc()) return std::nullopt;
  const std::string suffix = ToLower(Trim({end, text.end()}));
  const auto unit = std::ranges::find(units, suffix, &Unit::suffix);
  if (unit == units.end()) return std::nullopt;
  const double scaled = number * unit->factor;
  if (!(scaled >= 0 && scaled < 0x1p62)) return std::nullopt;
  return std::llround(scaled);
}

// The length of the character that starts `text`, or a negative number if it is not UTF-8.
ptrdiff_t ReadCodePoint(std::string_view text, int32_t& code_point) {
  return utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code_point);
}

}  // namespace

std::string VFormat(fmt::string_view format, fmt::format_args args) { return fmt::vformat(format, args); }

std::string Quote(std::string_view text) {
  constexpr size_t kLongest = 200;
  std::string out = "'";
  while (!text.empty() && out.size() < kLongest) {
    int32_t code_point = 0;
    const ptrdiff_t length = ReadCodePoint(text, code_point);
    const bool printable = length > 0 && code_point >= 0x20 && (code_point < 0x7F || code_point >= 0xA0);
    const size_t taken = printable ? length : 1;
    out += printable ? std::string(text.substr(0, taken)) : "\\x" + ToHex(text.substr(0, 1));
    text.remove_prefix(taken);
  }
  return out + (text.empty() ? "'" : "...'");
}

std::string ShellWord(std::string_view text) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || std::string_view("_-./:=,@").contains(c); };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  return "'" + Join(Split(text, '\''), "'\\''") + "'";
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string ToLower(std::string_view ascii) {
  std::string out(ascii);
  for (char& c : out) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c;
  return out;
}

std::string ToUpper(std::string_view ascii) {
  std::string out(ascii);
  for (char& c : out) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - ('a' - 'A')) : c;
  return out;
}

std::string ToHex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string out;
  out.reserve(bytes.size() * 2);
  for (const unsigned char byte : bytes) {
    out += kDigits[byte >> 4];
    out += kDigits[byte & 15];
  }
  return out;
}

std::optional<std::string> FromHex(std::string_view hex) {
  if (hex.size() % 2 != 0) return std::nullopt;
  std::string out;
  for (const char* at = hex.begin(); at != hex.end(); at += 2) {
    uint8_t byte = 0;
    if (std::from_chars(at, at + 2, byte, 16).ptr != at + 2) return std::nullopt;
    out += static_cast<char>(byte);
  }
  return out;
}

std::string DecodePercents(std::string_view text, bool plus_is_space) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = text[at] == '%' && at + 2 < text.size() ? FromHex(text.substr(at + 1, 2)) : std::nullopt;
    if (byte) {
      plain += *byte;
      at += 2;
    } else {
      plain += plus_is_space && text[at] == '+' ? ' ' : text[at];
    }
  }
  return plain;
}

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    parts.emplace_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  parts.emplace_back(text);
  return parts;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string out;
  for (const std::string& part : parts) {
    if (&part != parts.data()) out += separator;
    out += part;
  }
  return out;
}

std::string FoldName(std::string_view name) {
  std::string out;
  for (std::string_view rest = Trim(name); !rest.empty();) {
    int32_t code_point = 0;
    const ptrdiff_t length = ReadCodePoint(rest, code_point);
    if (length <= 0) return out + std::string(rest);
    std::array<uint8_t, 4> bytes{};
    out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(utf8proc_tolower(code_point), bytes.data()));
    rest.remove_prefix(length);
  }
  return out;
}

bool IsUtf8(std::string_view bytes) {
  while (!bytes.empty()) {
    int32_t code_point = 0;
    const ptrdiff_t length = static_cast<unsigned char>(bytes[0]) < 0x80 ? 1 : ReadCodePoint(bytes, code_point);
    if (length <= 0) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<int64_t> ParseByteSize(std::string_view text) {
  static constexpr auto kUnits = std::to_array<Unit>({{"", 1},
                                                      {"b", 1},
                                                      {"k", 0x1p10},
                                                      {"kib", 0x1p10},
                                                      {"kb", 1e3},
                                                      {"m", 0x1p20},
                                                      {"mib", 0x1p20},
                                                      {"mb", 1e6},
                                                      {"g", 0x1p30},
                                                      {"gib", 0x1p30},
                                                      {"gb", 1e9},
                                                      {"tib", 0x1p40},
                                                      {"tb", 1e12}});
  return ParseQuantity(text, kUnits);
}

std::optional<std::chrono::milliseconds> ParseDuration(std::string_view text) {
  static constexpr auto kUnits =
      std::to_array<Unit>({{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}, {"d", 86400e3}});
  return ParseQuantity(text, kUnits).transform([](int64_t count) { return std::chrono::milliseconds(count); });
}

std::string FormatByteSize(int64_t bytes) {
  if (bytes < 1024) return Format("{} B", bytes);
  static constexpr auto kUnits = std::to_array<std::string_view>({"KiB", "MiB", "GiB", "TiB", "PiB"});
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return Format("{:.{}f} {}", value, value == std::floor(value) ? 0 : 1, kUnits[unit]);
}

std::string FormatCount(int64_t count) { return Format("{}", fmt::group_digits(count)); }

std::string Plural(int64_t count, std::string_view noun) {
  return Format("{} {}{}", FormatCount(count), noun, count == 1 ? "" : "s");
}

}  // namespace calve
