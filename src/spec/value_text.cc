#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/iso8601.h"
#include "base/text.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

constexpr std::array<size_t, 4> kUuidDashes = {8, 13, 18, 23};

constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxDecimalPrecision + 1> powers{};
  for (int32_t i = 0; i <= kMaxDecimalPrecision; ++i) powers[i] = PowerOfTen(i);
  return powers;
}();

std::string IntegerToText(TypeId type, int64_t value) {
  switch (type) {
    case TypeId::kDate:
      return FormatDate(value);
    case TypeId::kTime:
      return FormatTimeOfDay(value);
    case TypeId::kTimestamp:
      return FormatTimestampMicros(value);
    case TypeId::kTimestampTz:
      return FormatTimestampMicros(value) + "+00:00";
    case TypeId::kTimestampNs:
      return FormatTimestampNanos(value);
    case TypeId::kTimestampTzNs:
      return FormatTimestampNanos(value) + "+00:00";
    default:
      return std::to_string(value);
  }
}

std::string RealToText(TypeId type, double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  return type == TypeId::kFloat ? Format("{}", static_cast<float>(value)) : Format("{}", value);
}

std::string DecimalToText(Int128 unscaled, size_t scale) {
  const auto bits = static_cast<__uint128_t>(unscaled);
  std::string digits = Format("{:0{}}", unscaled < 0 ? -bits : bits, scale + 1);
  if (scale > 0) digits.insert(digits.size() - scale, 1, '.');
  return unscaled < 0 ? "-" + digits : digits;
}

std::string BytesToText(TypeId type, const std::string& bytes) {
  if (type == TypeId::kString) return bytes;
  std::string hex = ToHex(bytes);
  if (type == TypeId::kUuid && bytes.size() == 16) {
    for (const size_t at : kUuidDashes) hex.insert(at, 1, '-');
  }
  return hex;
}

// Removes a leading sign, and tells whether it was a minus.
bool TakeNumberSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

template <typename T>
std::optional<Value> IntegerFromText(std::string_view text) {
  const std::optional<Int128> number = ParseDecimal(text, kMaxDecimalPrecision, 0);
  if (!number || *number != static_cast<T>(*number)) return std::nullopt;
  return static_cast<int64_t>(*number);
}

template <typename T>
std::optional<Value> RealFromText(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return double{number};
}

std::optional<Value> BooleanFromText(std::string_view text) {
  const std::string word = ToLower(text);
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true";
}

std::optional<Value> InstantFromText(TypeId type, std::string_view text) {
  const std::optional<DateTime> time = ParseDateTime(text);
  const bool has_zone = type == TypeId::kTimestampTz || type == TypeId::kTimestampTzNs;
  if (!time || (time->zoned && !has_zone)) return std::nullopt;
  if (type == TypeId::kTimestamp || type == TypeId::kTimestampTz) return time->Micros();
  if (type != TypeId::kDate) return time->Nanos();
  const int64_t days = time->seconds / kSecondsPerDay;
  if (time->seconds % kSecondsPerDay != 0 || time->nanos != 0 || !std::in_range<int32_t>(days)) return std::nullopt;
  return days;
}

std::optional<Value> FixedFromText(std::string_view hex, int32_t length) {
  std::optional<std::string> bytes = FromHex(hex);
  if (!bytes || std::ssize(*bytes) != length) return std::nullopt;
  return std::move(*bytes);
}

std::optional<Value> UuidFromText(std::string_view text) {
  std::string hex(text);
  if (text.size() == 36 && std::ranges::all_of(kUuidDashes, [text](size_t at) { return text[at] == '-'; })) {
    std::erase(hex, '-');
  }
  return FixedFromText(hex, 16);
}

std::optional<int64_t> DecimalExponent(std::string_view text) {
  constexpr int64_t kBeyondAnyText = int64_t{1} << 50;
  const bool negative = TakeNumberSign(text);
  if (text.empty()) return std::nullopt;
  int64_t exponent = 0;
  for (const char c : text) {
    if (c < '0' || c > '9') return std::nullopt;
    exponent = std::min((exponent * 10) + (c - '0'), kBeyondAnyText);
  }
  return negative ? -exponent : exponent;
}

}  // namespace

std::string ToText(const Type& type, const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return IntegerToText(type.id, *integer);
  if (const auto* bytes = std::get_if<std::string>(&value)) return BytesToText(type.id, *bytes);
  if (const auto* real = std::get_if<double>(&value)) return RealToText(type.id, *real);
  if (const auto* unscaled = std::get_if<Int128>(&value)) return DecimalToText(*unscaled, type.scale);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  return "null";
}

std::optional<Value> FromText(const Type& type, std::string_view text) {
  switch (type.id) {
    case TypeId::kBoolean:
      return BooleanFromText(text);
    case TypeId::kInt:
      return IntegerFromText<int32_t>(text);
    case TypeId::kLong:
      return IntegerFromText<int64_t>(text);
    case TypeId::kFloat:
      return RealFromText<float>(text);
    case TypeId::kDouble:
      return RealFromText<double>(text);
    case TypeId::kDecimal:
      return ParseDecimal(text, type.precision, type.scale);
    case TypeId::kTime:
      return ParseTimeOfDay(text);
    case TypeId::kDate:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      return InstantFromText(type.id, text);
    case TypeId::kString:
      return IsUtf8(text) ? std::optional<Value>(std::string(text)) : std::nullopt;
    case TypeId::kUuid:
      return UuidFromText(text);
    case TypeId::kFixed:
      return FixedFromText(text, type.length);
    case TypeId::kBinary:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      return FromHex(text);
    default:
      return std::nullopt;
  }
}

std::optional<Int128> ParseDecimal(std::string_view text, int32_t precision, int32_t scale) {
  const bool negative = TakeNumberSign(text);
  Int128 significand = 0;  // From the first digit that is not zero to the last.
  int64_t digits = 0;      // How many that is.
  int64_t zeros = 0;       // How many zeros have followed them.
  int64_t shift = scale;
  bool after_point = false;
  size_t at = 0;
  for (; at < text.size() && text[at] != 'e' && text[at] != 'E'; ++at) {
    const char c = text[at];
    if (c == '.' && !std::exchange(after_point, true)) continue;
    if (c < '0' || c > '9') return std::nullopt;
    if (after_point) --shift;
    if (c == '0') {
      if (digits > 0) ++zeros;
      continue;
    }
    digits += zeros + 1;
    if (digits > precision) return std::nullopt;
    significand = (significand * kPowersOfTen[std::exchange(zeros, 0) + 1]) + (c - '0');
  }
  const std::optional<int64_t> exponent = at == text.size() ? 0 : DecimalExponent(text.substr(at + 1));
  if (at == (after_point ? 1 : 0) || !exponent) return std::nullopt;
  if (digits == 0) return 0;
  shift += zeros + *exponent;
  if (shift < 0 || digits + shift > precision) return std::nullopt;
  return (negative ? -significand : significand) * kPowersOfTen[shift];
}

}  // namespace calve
