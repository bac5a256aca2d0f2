#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <string>
#include <variant>

#include "spec/value.h"

// Values as bytes that sort as the values do. Tombstones store these bytes, so the form cannot change.
namespace calve {

inline void AppendSortableWord(std::string& out, uint64_t word) {
  word = std::byteswap(word);
  out.append(reinterpret_cast<const char*>(&word), sizeof word);
}

// `value` is not null. A string is its own bytes, with nothing to mark its end. All NaNs are one, and come last.
inline void AppendSortable(std::string& out, const Value& value) {
  constexpr uint64_t kSignBit = uint64_t{1} << 63;
  if (const auto* whole = std::get_if<int64_t>(&value)) {
    AppendSortableWord(out, static_cast<uint64_t>(*whole) ^ kSignBit);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    out += *text;
  } else if (const auto* real = std::get_if<double>(&value)) {
    const uint64_t bits = std::isnan(*real) ? ~kSignBit : std::bit_cast<uint64_t>(*real);
    AppendSortableWord(out, (bits & kSignBit) != 0 ? ~bits : bits ^ kSignBit);
  } else if (const auto* decimal = std::get_if<Int128>(&value)) {
    AppendSortableWord(out, static_cast<uint64_t>(*decimal >> 64) ^ kSignBit);
    AppendSortableWord(out, static_cast<uint64_t>(*decimal));
  } else {
    out += static_cast<char>(std::get<bool>(value));
  }
}

}  // namespace calve
