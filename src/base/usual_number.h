// Quick ways to read the JSON numbers that records mostly hold. Each is false for any other text, valid or not.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace calve {

// An integer of up to 15 digits.
[[gnu::always_inline]] inline bool ParseUsualInteger(std::string_view text, int64_t& value) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  if (text.empty() || text.size() > 15 || (text.front() == '0' && text.size() > 1)) return false;
  int64_t sum = 0;
  for (const char c : text) {
    const auto digit = static_cast<uint8_t>(c - '0');
    if (digit > 9) return false;
    sum = (sum * 10) + digit;
  }
  value = negative ? -sum : sum;
  return true;
}

// The first `count` bytes of `word` as digits, from 1 to 8 of them, with no branch on how many they are.
[[gnu::always_inline]] inline bool ParseDigitsOfWord(uint64_t word, size_t count, int64_t& value) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kEachByte = 0x0101010101010101;
  word = (word ^ (kEachByte * '0')) << (64 - (8 * count));
  if (((word | (word + (kEachByte * 6))) & (kEachByte * 0xF0)) != 0) return false;
  word = ((word * 10) + (word >> 8)) & 0x00FF00FF00FF00FF;  // Digits join in pairs, then fours, then eights.
  word = ((word * 100) + (word >> 16)) & 0x0000FFFF0000FFFF;
  value = static_cast<uint32_t>((word * 10'000) + (word >> 32));
  return true;
}

// As ParseUsualInteger, for text with 8 readable bytes at its start.
[[gnu::always_inline]] inline bool ParsePaddedInteger(std::string_view text, int64_t& value) {
  if (text.size() - 1 >= sizeof(uint64_t) || text.front() == '-') return ParseUsualInteger(text, value);
  uint64_t word = 0;
  std::memcpy(&word, text.data(), sizeof word);
  const size_t most_digits = text.front() == '0' ? 1 : sizeof word;
  return text.size() <= most_digits && ParseDigitsOfWord(word, text.size(), value);
}

// Up to 7 digits on each side of a point, in text with 16 readable bytes at its start. The digits and the power of ten
// are exact as doubles, so their quotient is the nearest double.
[[gnu::always_inline]] inline bool ParsePaddedDecimal(std::string_view text, double& value) {
  static constexpr std::array<int64_t, 8> kPowers = {1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000};
  constexpr uint64_t kBitOfDigits = 0x1010101010101010;  // Every digit has it, and a point does not.
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  uint64_t word = 0;
  std::memcpy(&word, text.data(), sizeof word);
  const size_t point = std::countr_zero(~word & kBitOfDigits) / 8;
  if (point == 0 || point >= sizeof word || point + 1 >= text.size() || text[point] != '.') return false;
  const size_t places = text.size() - point - 1;
  const size_t most_digits = text.front() == '0' ? 1 : sizeof word;
  int64_t whole = 0;
  int64_t fraction = 0;
  if (places >= kPowers.size() || point > most_digits || !ParseDigitsOfWord(word, point, whole)) return false;
  std::memcpy(&word, &text[point + 1], sizeof word);
  if (!ParseDigitsOfWord(word, places, fraction)) return false;
  value = static_cast<double>((whole * kPowers[places]) + fraction) / static_cast<double>(kPowers[places]);
  if (negative) value = -value;
  return true;
}

}  // namespace calve
