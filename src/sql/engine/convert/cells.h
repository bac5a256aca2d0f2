#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <duckdb.hpp>
#include <type_traits>

#include "spec/value.h"

// The cells that DuckDB lays out otherwise than Arrow does.
namespace calve {

// Calls `work` with a zero of the integer type in which DuckDB keeps such a decimal.
template <typename Work>
decltype(auto) WithDecimalStorage(duckdb::PhysicalType type, const Work& work) {
  if (type == duckdb::PhysicalType::INT16) return work(int16_t{0});
  if (type == duckdb::PhysicalType::INT32) return work(int32_t{0});
  if (type == duckdb::PhysicalType::INT64) return work(int64_t{0});
  return work(duckdb::hugeint_t(0, 0));
}

template <typename T>
T NarrowDecimal(Int128 unscaled) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(unscaled);
  } else {
    return {static_cast<int64_t>(unscaled >> 64), static_cast<uint64_t>(unscaled)};
  }
}

template <typename T>
Int128 WidenDecimal(T stored) {
  if constexpr (std::is_integral_v<T>) {
    return stored;
  } else {
    return (Int128{stored.upper} << 64) | stored.lower;
  }
}

// DuckDB keeps a UUID as a signed number with its top bit flipped, so that it sorts as its bytes do.
using UuidBytes = std::array<char, 16>;

inline duckdb::hugeint_t UuidToEngine(const char* bytes) {
  std::array<uint64_t, 2> halves{};
  std::memcpy(halves.data(), bytes, sizeof halves);
  return {static_cast<int64_t>(std::byteswap(halves[0])) ^ INT64_MIN, std::byteswap(halves[1])};
}

inline UuidBytes UuidFromEngine(duckdb::hugeint_t uuid) {
  return std::bit_cast<UuidBytes>(
      std::array{std::byteswap(static_cast<uint64_t>(uuid.upper ^ INT64_MIN)), std::byteswap(uuid.lower)});
}

}  // namespace calve
