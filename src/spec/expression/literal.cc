#include "spec/expression/literal.h"

#include <algorithm>
#include <limits>

#include "base/iso8601.h"
#include "base/text.h"
#include "spec/expression/leaf.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

// A number rounded down to a whole count of some unit.
struct WholeUnits {
  Int128 count = 0;
  bool exact = true;
};

// A number of any length in units of 10^-scale. One beyond every decimal stops at 10^38.
std::optional<WholeUnits> ReadUnits(std::string_view text, int32_t scale) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const size_t mark = text.find_first_of("eE");
  std::string_view power = mark == std::string_view::npos ? "0" : text.substr(mark + 1);
  if (power.starts_with('+')) power.remove_prefix(1);
  const std::optional<int64_t> exponent = ParseInteger(power);
  std::string digits(text.substr(0, mark));
  const size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (!exponent || digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;

  const int64_t far = std::ssize(digits) + (int64_t{2} * kMaxDecimalPrecision);
  const int64_t whole_digits = static_cast<int64_t>(point) + scale + std::clamp(*exponent, -far, far);
  constexpr Int128 kBeyond = PowerOfTen(kMaxDecimalPrecision);
  WholeUnits units;
  for (int64_t at = 0; at < std::max(whole_digits, std::ssize(digits)); ++at) {
    const int digit = at < std::ssize(digits) ? digits[at] - '0' : 0;
    if (at < whole_digits) {
      units.count = units.count >= kBeyond / 10 ? kBeyond : (units.count * 10) + digit;
    } else if (digit != 0) {
      units.exact = false;
    }
  }
  if (negative) units.count = -units.count - (units.exact ? 0 : 1);
  return units;
}

std::optional<LiteralPlace> PlaceUnits(const std::optional<WholeUnits>& units, const Type& type) {
  if (!units) return std::nullopt;
  const bool decimal = type.id == TypeId::kDecimal;
  const bool narrow = type.id == TypeId::kInt || type.id == TypeId::kDate;
  const Int128 integer_most = narrow ? INT32_MAX : INT64_MAX;
  const Int128 most = decimal ? PowerOfTen(type.precision) - 1 : integer_most;
  if (units->count < (decimal ? -most : -most - 1)) return LiteralPlace();
  const Int128 floor = std::min(units->count, most);
  return LiteralPlace{.floor = decimal ? Value(floor) : Value(static_cast<int64_t>(floor)),
                      .exact = units->exact && floor == units->count};
}

std::optional<WholeUnits> ReadInstant(std::string_view text, TypeId type) {
  const std::optional<DateTime> time = ParseDateTime(text);
  if (!time || (time->zoned && type != TypeId::kTimestampTz && type != TypeId::kTimestampTzNs)) return std::nullopt;
  int64_t unit = type == TypeId::kTimestampNs || type == TypeId::kTimestampTzNs ? 1 : 1000;
  if (type == TypeId::kDate) unit = kSecondsPerDay * kNanosPerSecond;
  const Int128 nanos = (Int128{time->seconds} * kNanosPerSecond) + time->nanos;
  return WholeUnits{.count = (nanos / unit) - (nanos % unit < 0 ? 1 : 0), .exact = nanos % unit == 0};
}

template <typename T>
std::optional<LiteralPlace> PlaceReal(std::string_view text, const Type& type) {
  using Range = std::numeric_limits<T>;
  if (std::optional<Value> value = FromText(type, text)) return LiteralPlace{.floor = std::move(*value), .exact = true};
  const std::optional<WholeUnits> units = ReadUnits(text, 0);  // A number, then, too large or too small for the type.
  if (!units) return std::nullopt;
  if (units->count > 0) return LiteralPlace{.floor = double{Range::max()}};
  if (units->count < -1) return LiteralPlace{.floor = double{-Range::infinity()}};
  return LiteralPlace{.floor = units->count == 0 ? 0.0 : double{-Range::denorm_min()}};
}

Literal::Kind LiteralKindOf(TypeId type) {
  using enum Literal::Kind;
  if (type == TypeId::kBoolean) return kBoolean;
  if (type <= TypeId::kDecimal) return kNumber;
  if (type == TypeId::kTime) return kTime;
  if (type <= TypeId::kTimestampTzNs) return kInstant;
  if (type == TypeId::kString) return kString;
  return type == TypeId::kUuid ? kUuid : kBytes;
}

}  // namespace

std::optional<LiteralPlace> PlaceLiteral(const Literal& literal, const Type& type) {
  using enum Literal::Kind;
  const Literal::Kind kind = LiteralKindOf(type.id);
  if (literal.kind != kString && literal.kind != kind) return std::nullopt;
  if (type.id == TypeId::kFloat) return PlaceReal<float>(literal.text, type);
  if (type.id == TypeId::kDouble) return PlaceReal<double>(literal.text, type);
  if (kind == kNumber) return PlaceUnits(ReadUnits(literal.text, type.scale), type);
  if (kind == kInstant) return PlaceUnits(ReadInstant(literal.text, type.id), type);
  if (kind == kTime) return PlaceUnits(ReadInstant("1970-01-01T" + literal.text, type.id), type);
  std::optional<Value> value = FromText(kind == kBytes ? Primitive(TypeId::kBinary) : type, literal.text);
  if (!value) return std::nullopt;
  if (type.id != TypeId::kFixed) return LiteralPlace{.floor = std::move(*value), .exact = true};

  auto& bytes = std::get<std::string>(*value);
  const auto length = static_cast<size_t>(type.length);
  const bool exact = bytes.size() == length;
  if (bytes.size() < length) {  // Below every value that starts with it.
    bytes.erase(bytes.find_last_not_of('\0') + 1);
    if (bytes.empty()) return LiteralPlace();
    --bytes.back();
  }
  bytes.resize(length, '\xFF');
  return LiteralPlace{.floor = std::move(bytes), .exact = exact};
}

Expression CompareWith(Op op, const Field& column, const LiteralPlace& place) {
  if (place.exact) return MakeLeaf(op, column.id, column.type, {place.floor});
  const bool below = op == Op::kLess || op == Op::kLessOrEqual;
  if (op == Op::kEqual || (below && IsNull(place.floor))) return Constant(false);
  if (op == Op::kNotEqual || IsNull(place.floor)) return MakeLeaf(Op::kNotNull, column.id, column.type);
  return MakeLeaf(below ? Op::kLessOrEqual : Op::kGreater, column.id, column.type, {place.floor});
}

}  // namespace calve
