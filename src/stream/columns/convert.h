#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "stream/columns/column.h"
#include "stream/format/datum.h"

// Which values a column takes. The rule is that a value is stored exactly or not at all.
namespace calve {

// A Value that owns nothing. Here std::monostate means that the column cannot hold the value.
using Cell = std::variant<std::monostate, bool, int64_t, double, Int128, std::string_view>;

Value ToValue(const Cell& cell);

inline bool IsNullFor(const ColumnRule& rule, const Scalar& scalar) {
  return scalar.kind == DatumKind::kNull || rule.ignored ||
         (scalar.kind == DatumKind::kBlank && rule.exists() && rule.type() != TypeId::kString);
}

std::string AsJson(const Scalar& scalar);

// `scalar` is not null. The cell may point into it or into `scratch`.
Cell Convert(const ColumnRule& rule, const Scalar& scalar, std::string& scratch);

inline bool IsExactAsDouble(int64_t value) { return static_cast<Int128>(static_cast<double>(value)) == value; }

// Whether a long column takes the integer as it stands.
inline bool TakesInteger(const ColumnRule& rule, int64_t value) {
  constexpr int64_t kAlwaysExact = int64_t{1} << 53;
  return (value >= -kAlwaysExact && value <= kAlwaysExact) || !rule.tentative || rule.past_double ||
         IsExactAsDouble(value);
}

// The type of a column that has had only this value.
Type NaturalType(const Scalar& scalar);

// A type that Iceberg lets `rule`'s become and that holds the value, if there is one.
std::optional<Type> Promotion(const ColumnRule& rule, const Scalar& scalar);

}  // namespace calve
