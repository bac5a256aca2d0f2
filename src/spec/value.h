#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <variant>

namespace calve {

using Int128 = __int128_t;

// `exponent` is from 0 to 38.
constexpr Int128 PowerOfTen(int32_t exponent) {
  Int128 power = 1;
  for (int32_t i = 0; i < exponent; ++i) power *= 10;
  return power;
}

// One value of a primitive type. The type is known from context:
//   std::monostate  null
//   bool            boolean
//   int64_t         int, long, date (days), time and timestamps (the type's unit)
//   double          float, double
//   Int128          decimal, unscaled
//   std::string     string, uuid (16 bytes), fixed, binary, and the bytes of a geometry or variant bound
// So int to long, float to double and a wider decimal leave a value as it is.
using Value = std::variant<std::monostate, bool, int64_t, double, Int128, std::string>;

inline bool IsNull(const Value& value) { return std::holds_alternative<std::monostate>(value); }
bool IsNaN(const Value& value);

// Iceberg's order for two values of one type: null first, bytes unsigned, -0.0 before 0.0, NaN last and equal to
// itself.
std::strong_ordering Compare(const Value& a, const Value& b);

}  // namespace calve
