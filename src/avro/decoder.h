#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "avro/schema.h"

namespace calve::avro {

// Reads values in Avro's binary encoding from the front of some bytes, of which the strings it returns are views.
// Running past the end, or a value that cannot be, is a kInvalid error.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  size_t remaining() const { return end_ - at_; }

  [[gnu::always_inline]] int64_t Long() {
    uint64_t zigzag = Byte();
    if (zigzag >= 0x80) zigzag = RestOfVarint(zigzag);
    return static_cast<int64_t>((zigzag >> 1) ^ -(zigzag & 1));
  }

  int32_t Int() {
    const int64_t number = Long();
    if (number != static_cast<int32_t>(number)) Refuse("an int does not fit in 32 bits");
    return static_cast<int32_t>(number);
  }

  bool Boolean() {
    const uint8_t byte = Byte();
    if (byte > 1) Refuse("a boolean is neither 0 nor 1");
    return byte == 1;
  }

  float Float() { return Raw<float>(); }
  double Double() { return Raw<double>(); }

  // Also for a string, whose UTF-8 is not checked.
  std::string_view Bytes() { return Fixed(static_cast<size_t>(Long())); }

  std::string_view Fixed(size_t size) {
    if (size > remaining()) Refuse(kEndsEarly);
    at_ += size;
    return {at_ - size, size};
  }

  // The branch of a union or the symbol of an enum.
  size_t Index(size_t choices) {
    const auto index = static_cast<size_t>(Long());
    if (index >= choices) Refuse("a union or enum has no such choice");
    return index;
  }

  // Calls `read_item` for each item of an array or map. Each call must read at least one byte, which bounds their
  // number.
  template <typename ReadItem>
  void ForEachItem(const ReadItem& read_item) {
    for (size_t count = ItemCount(); count != 0; count = ItemCount()) {
      for (; count != 0; --count) read_item();
    }
  }

  void Skip(const Node& type) { SkipAt(type, 0); }

 private:
  static constexpr const char* kEndsEarly = "the data ends in the middle of a value";

  [[noreturn]] static void Refuse(const char* cause);

  uint8_t Byte() {
    if (at_ == end_) Refuse(kEndsEarly);
    return static_cast<uint8_t>(*at_++);
  }

  uint64_t RestOfVarint(uint64_t first_byte) {
    uint64_t bits = first_byte & 0x7F;
    for (int shift = 7; shift < 64; shift += 7) {
      const uint64_t byte = Byte();
      bits |= (byte & 0x7F) << shift;
      if (byte < 0x80) return bits;
    }
    Refuse("a number is longer than ten bytes");
  }

  template <typename T>
  T Raw() {
    T value;
    std::memcpy(&value, Fixed(sizeof value).data(), sizeof value);
    return value;
  }

  // Of the next block of items. A negative count is followed by the block's size in bytes.
  size_t ItemCount() {
    const int64_t count = Long();
    if (count >= 0) return count;
    Long();
    return -static_cast<size_t>(count);
  }

  void SkipAt(const Node& type, int32_t depth);
  void SkipItems(const Node& type, int32_t depth);
  void SkipVarints(size_t count);

  const char* at_;
  const char* end_;
};

}  // namespace calve::avro
