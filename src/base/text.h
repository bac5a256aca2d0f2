#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace calve {

std::string VFormat(fmt::string_view format, fmt::format_args args);

// std::format without its compile time.
template <typename... Args>
std::string Format(fmt::format_string<Args...> format, Args&&... args) {  // NOLINT(*-missing-std-forward)
  return VFormat(format.get(), fmt::make_format_args(args...));
}

// Users' text for a message: in quotes, with control characters escaped, and cut if long.
std::string Quote(std::string_view text);

// The text as one word of a shell command that a message suggests.
std::string ShellWord(std::string_view text);

std::string_view Trim(std::string_view text);
std::string ToLower(std::string_view ascii);
std::string ToUpper(std::string_view ascii);
std::string ToHex(std::string_view bytes);
std::optional<std::string> FromHex(std::string_view hex);
std::vector<std::string> Split(std::string_view text, char separator);
std::string Join(const std::vector<std::string>& parts, std::string_view separator);

// Undoes percent-encoding. A % that two hex digits do not follow stands for itself.
std::string DecodePercents(std::string_view text, bool plus_is_space = false);

// The form in which column names are compared: without outer spaces or Unicode case.
std::string FoldName(std::string_view name);

bool IsUtf8(std::string_view bytes);

// Each reads the whole text or gives nothing.
std::optional<int64_t> ParseInteger(std::string_view text);
std::optional<int64_t> ParseByteSize(std::string_view text);                    // "512MiB", "1GB", "4096"
std::optional<std::chrono::milliseconds> ParseDuration(std::string_view text);  // "500ms", "10s", "5m", "1h", "7d"

std::string FormatByteSize(int64_t bytes);  // "1.4 GiB"
std::string FormatCount(int64_t count);     // "5,000,000"

// "1 row", "2,000 rows".
std::string Plural(int64_t count, std::string_view noun);

}  // namespace calve
