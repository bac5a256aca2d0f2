#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "spec/type.h"

namespace calve {

// The spec's single-value binary form, used for bounds. `value` is not null.
std::string ToBytes(const Type& type, const Value& value);

// Also reads bytes written before the column was promoted to `type`. kInvalid if the length fits no such type.
Value FromBytes(const Type& type, std::string_view bytes);

// An unscaled decimal in big-endian two's complement: in the shortest form, or sign-extended to `min_width` bytes.
std::string DecimalToBytes(Int128 unscaled, size_t min_width = 1);
Int128 DecimalFromBytes(std::string_view bytes);  // kInvalid if there are no bytes, or the number needs more than 16.

// A date as the timestamp of its midnight, for a column that was promoted. kInvalid if the unit cannot hold it.
int64_t DateToTimestamp(int64_t days, TypeId timestamp_type);

// The text that users see: decimals at their scale, ISO 8601 with six or nine fraction digits and +00:00 where zoned,
// lower-case hex for binary, the shortest text that reads back for floats, "NaN", "Infinity", "-Infinity", "null".
std::string ToText(const Type& type, const Value& value);

// The reverse of ToText, for any usual spelling. Nothing if the text is no such value, or `type` cannot hold it
// exactly.
std::optional<Value> FromText(const Type& type, std::string_view text);

// Reads a number such as -12.50 or 1e3 as an unscaled decimal. Nothing if that would round or overflow. Allocates
// nothing.
std::optional<Int128> ParseDecimal(std::string_view text, int32_t precision, int32_t scale);

}  // namespace calve
