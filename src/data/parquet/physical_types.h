#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string_view>

#include "data/arrow_columns.h"

// How each Parquet type takes its values from Arrow. Of each struct here:
//   Native    what is compared           Reader(column)   gives a function from a cell to its Native
//   Bound     its form in a Value        Bytes(native)    the stored bytes, valid until the next call
namespace calve {

static_assert(std::endian::native == std::endian::little);

// `Stored` is the Arrow type, which is wider for decimals.
template <typename Number, typename BoundType, typename Stored = Number>
struct NumberPhysical {
  using Native = Number;
  using Bound = BoundType;

  static auto Reader(const arrow::ArrayData& column) {
    return [bytes = column.GetValues<char>(1, column.offset * int64_t{sizeof(Stored)})](int32_t cell) {
      Native number{};
      std::memcpy(&number, bytes + (cell * sizeof(Stored)), sizeof number);
      return number;
    };
  }

  static bool Less(Native a, Native b) { return a < b; }

  std::string_view Bytes(Native number) {
    spelled = std::bit_cast<decltype(spelled)>(number);
    return {spelled.data(), spelled.size()};
  }

  std::array<char, sizeof(Native)> spelled{};
};

// A byte for each value, until the page packs them.
struct BooleanPhysical : NumberPhysical<bool, bool> {
  static auto Reader(const arrow::ArrayData& column) {
    return [bits = column.GetValues<uint8_t>(1, 0), offset = column.offset](int32_t cell) {
      return arrow::bit_util::GetBit(bits, offset + cell);
    };
  }
};

struct WideDecimalPhysical : NumberPhysical<Int128, Int128> {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): these types are only template arguments.
  std::string_view Bytes(Int128 unscaled) {
    return NumberPhysical::Bytes(std::byteswap(unscaled)).substr(sizeof(Int128) - length);
  }

  size_t length = 0;
};

struct FixedBytesPhysical {
  using Native = std::string_view;
  using Bound = std::string;

  static auto Reader(const arrow::ArrayData& column) {
    return [cells = CellBytes(column)](int32_t cell) { return cells[cell]; };
  }

  // Eight bytes at a time, which for short values is well ahead of a call to memcmp.
  [[gnu::always_inline]] static bool Less(std::string_view a, std::string_view b) {
    const size_t common = std::min(a.size(), b.size());
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= common; at += sizeof(uint64_t)) {
      uint64_t left = 0;
      uint64_t right = 0;
      std::memcpy(&left, &a[at], sizeof left);
      std::memcpy(&right, &b[at], sizeof right);
      if (left != right) return std::byteswap(left) < std::byteswap(right);
    }
    return a.substr(at) < b.substr(at);
  }

  static std::string_view Bytes(std::string_view bytes) { return bytes; }
};

// The plain encoding puts its length before each value.
struct ByteArrayPhysical : FixedBytesPhysical {};

}  // namespace calve
