#include "stream/columns/convert.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/iso8601.h"
#include "base/text.h"
#include "spec/value_codec.h"
#include "stream/format/cells.h"

namespace calve {
namespace {

constexpr int32_t kMostDigits = 38;

template <typename T>
Cell CellOf(const std::optional<T>& value) {
  return value ? Cell(*value) : Cell();
}

bool IsIntegerText(std::string_view number) {
  return std::ranges::all_of(number, [](char c) { return c != '.' && c != 'e' && c != 'E'; });
}

// A string stands for a number only where the user has said that the column is one.
bool IsNumberFor(const ColumnRule& rule, const Scalar& scalar) {
  return scalar.kind == DatumKind::kNumber ||
         (scalar.kind == DatumKind::kString && rule.declared && IsJsonNumber(scalar.text));
}

// Without the plus sign and leading zeros that kept it from being inferred as a number.
Scalar WithoutPadding(Scalar scalar) {
  std::string_view& text = scalar.text;
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  while (text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9') text.remove_prefix(1);
  return scalar;
}

std::optional<double> ParseDouble(std::string_view number) {
  double value = 0;
  if (std::from_chars(number.begin(), number.end(), value).ec != std::errc()) return std::nullopt;
  return value;
}

std::optional<bool> ParseBoolean(std::string_view text) {
  const std::string word = ToLower(text);
  if (word == "true" || word == "t" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "f" || word == "no" || word == "0") return false;
  return std::nullopt;
}

Cell ToInteger(const ColumnRule& rule, const Scalar& scalar) {
  if (!IsNumberFor(rule, scalar)) return {};
  std::optional<Int128> value = ParseInteger(scalar.text);
  if (!value && !rule.tentative) value = ParseDecimal(scalar.text, kMostDigits, 0);  // Such as 1.0 or 1e3.
  if (!value) return {};
  if (*value != (rule.type() == TypeId::kInt ? static_cast<int32_t>(*value) : static_cast<int64_t>(*value))) return {};
  return TakesInteger(rule, static_cast<int64_t>(*value)) ? Cell(static_cast<int64_t>(*value)) : Cell();
}

// The float that is the same number, or that prints as it.
std::optional<double> AsFloat(double value, bool is_integer) {
  if (std::abs(value) > 0x1.fffffefp127) return std::nullopt;
  const auto narrow = static_cast<float>(value);
  if (narrow == value) return value;
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), narrow, std::chars_format::scientific).ptr;
  return !is_integer && ParseDouble({text.data(), end}) == value ? std::optional<double>(narrow) : std::nullopt;
}

// Without the zeros at either end.
std::string SignificantDigits(std::string_view number) {
  std::string digits;
  for (const char c : number.substr(0, number.find_first_of("eE"))) {
    if (c >= (digits.empty() ? '1' : '0') && c <= '9') digits += c;
  }
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits;
}

// Whether `number` says more than its nearest double. Below 2^53, 17 digits are taken for the way a double is printed.
bool LosesDigits(std::string_view number, double value) {
  constexpr size_t kPrintedDigits = 17;
  if (std::abs(value) < 0x1p53) {
    if (number.size() <= kPrintedDigits + 1) return false;
    size_t count = 0;
    for (const char c : number) {
      if (c > '9') break;  // The exponent.
      count += c >= (count == 0 ? '1' : '0') ? 1 : 0;
    }
    if (count <= kPrintedDigits) return false;
  }
  const std::string digits = SignificantDigits(number);
  std::array<char, 800> text{};  // No double has more than 767 digits.
  const auto gives_them = [&](auto... precision) {
    const char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific, precision...).ptr;
    return SignificantDigits({text.data(), end}) == digits;
  };
  return !gives_them() && !gives_them(static_cast<int>(std::min<size_t>(digits.size() - 1, 767)));
}

Cell ToFloating(const ColumnRule& rule, const Scalar& scalar) {
  if (!IsNumberFor(rule, scalar)) {
    if (scalar.kind != DatumKind::kString || rule.tentative) return {};
    if (scalar.text == "NaN") return std::numeric_limits<double>::quiet_NaN();
    if (scalar.text == "Infinity") return std::numeric_limits<double>::infinity();
    return scalar.text == "-Infinity" ? Cell(-std::numeric_limits<double>::infinity()) : Cell();
  }
  const std::optional<double> value = ParseDouble(scalar.text);
  if (!value) return {};
  const bool is_float = rule.type() == TypeId::kFloat;
  const bool is_integer = (is_float || std::abs(*value) >= 0x1p53) && IsIntegerText(scalar.text);
  if (is_integer) {
    const std::optional<Int128> exact =
        rule.tentative ? std::optional<Int128>(ParseInteger(scalar.text)) : ParseDecimal(scalar.text, kMostDigits, 0);
    if (!exact || static_cast<Int128>(*value) != *exact) return {};
  }
  if (!rule.may_round && LosesDigits(scalar.text, *value)) return {};
  return CellOf(is_float ? AsFloat(*value, is_integer) : value);
}

Cell ToDecimal(const ColumnRule& rule, const Scalar& scalar) {
  const bool is_number = scalar.kind == DatumKind::kNumber;
  if (rule.tentative ? !is_number || !IsIntegerText(scalar.text) : !is_number && !IsJsonNumber(scalar.text)) return {};
  return CellOf(ParseDecimal(scalar.text, rule.field.type.precision, rule.field.type.scale));
}

Cell ToInstant(const ColumnRule& rule, const Scalar& scalar) {
  const std::optional<DateTime> time = ParseDateTime(scalar.text);
  if (!time) return {};
  const TypeId type = rule.type();
  if (type == TypeId::kDate) {
    const int64_t days = FloorDivide(time->seconds, kSecondsPerDay);
    return !time->has_time && std::in_range<int32_t>(days) ? Cell(days) : Cell();
  }
  const bool zoned = type == TypeId::kTimestampTz || type == TypeId::kTimestampTzNs;
  if ((time->zoned != zoned && !rule.declared) || (!time->has_time && rule.tentative)) return {};
  return CellOf(type == TypeId::kTimestamp || type == TypeId::kTimestampTz ? time->Micros() : time->Nanos());
}

Cell ToBytesCell(const ColumnRule& rule, const Scalar& scalar, std::string& scratch) {
  if (scalar.kind != DatumKind::kString && !scalar.spelling) return {};
  std::optional<Value> value = FromText(rule.field.type, scalar.spelling.value_or(scalar.text));
  if (!value || !std::holds_alternative<std::string>(*value)) return {};
  scratch = std::get<std::string>(*std::move(value));
  return std::string_view(scratch);
}

}  // namespace

Value ToValue(const Cell& cell) {
  const auto own = []<typename T>(const T& held) -> Value {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return std::string(held);
    } else {
      return held;
    }
  };
  return std::visit(own, cell);
}

std::string AsJson(const Scalar& scalar) {
  if (scalar.kind == DatumKind::kNumber || scalar.kind == DatumKind::kBoolean) return std::string(scalar.text);
  return nlohmann::json(scalar.spelling.value_or(scalar.text)).dump();
}

Cell Convert(const ColumnRule& rule, const Scalar& scalar, std::string& scratch) {
  if (rule.type() == TypeId::kString) {
    if (rule.only_blank && scalar.kind != DatumKind::kBlank) return {};
    if (scalar.spelling) return *scalar.spelling;
    return scalar.kind == DatumKind::kString || rule.takes_any ? Cell(scalar.text) : Cell();
  }
  if (scalar.kind == DatumKind::kAmbiguousNumber) return {};
  const auto number = [&] {
    return rule.declared && scalar.kind == DatumKind::kString ? WithoutPadding(scalar) : scalar;
  };
  switch (rule.type()) {
    case TypeId::kBoolean:
      if (scalar.kind != DatumKind::kBoolean && !rule.declared) return {};
      if (scalar.kind == DatumKind::kBoolean) return scalar.text[0] == 't';
      return CellOf(ParseBoolean(scalar.text));
    case TypeId::kInt:
    case TypeId::kLong:
      return ToInteger(rule, number());
    case TypeId::kFloat:
    case TypeId::kDouble:
      return ToFloating(rule, number());
    case TypeId::kDecimal:
      return ToDecimal(rule, number());
    case TypeId::kTime:
      return CellOf(ParseTimeOfDay(scalar.text));
    case TypeId::kDate:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      return ToInstant(rule, scalar);
    case TypeId::kUuid:
    case TypeId::kFixed:
    case TypeId::kBinary:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      return ToBytesCell(rule, scalar, scratch);
    default:
      return {};
  }
}

Type NaturalType(const Scalar& scalar) {
  if (scalar.kind == DatumKind::kBoolean) return Primitive(TypeId::kBoolean);
  if (scalar.kind == DatumKind::kNumber && IsIntegerText(scalar.text)) {
    if (ParseInteger(scalar.text)) return Primitive(TypeId::kLong);
    if (ParseDecimal(scalar.text, kMostDigits, 0)) return DecimalType(kMostDigits, 0);
  } else if (scalar.kind == DatumKind::kNumber) {
    if (ParseDouble(scalar.text)) return Primitive(TypeId::kDouble);
  } else if (const std::optional<DateTime> time = ParseDateTime(scalar.text); time && time->Micros()) {
    if (!time->has_time) return Primitive(TypeId::kDate);
    return Primitive(time->zoned ? TypeId::kTimestampTz : TypeId::kTimestamp);
  }
  return Primitive(TypeId::kString);
}

std::optional<Type> Promotion(const ColumnRule& rule, const Scalar& scalar) {
  ColumnRule wider = rule;
  wider.may_round = true;
  Type& type = wider.field.type;
  std::string scratch;
  while (Convert(wider, scalar, scratch).index() == 0) {
    if (type.id == TypeId::kInt) {
      type.id = TypeId::kLong;
    } else if (type.id == TypeId::kFloat) {
      type.id = TypeId::kDouble;
    } else if (type.id == TypeId::kDecimal && type.precision < kMostDigits) {
      ++type.precision;
    } else {
      return std::nullopt;
    }
  }
  return type;
}

}  // namespace calve
