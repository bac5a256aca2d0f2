#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace calve::avro {

// Appends values in Avro's binary encoding. The caller follows the schema.
class Encoder {
 public:
  // Also for an int, the branch of a union and the symbol of an enum.
  void Long(int64_t number) {
    uint64_t zigzag = (static_cast<uint64_t>(number) << 1) ^ static_cast<uint64_t>(number >> 63);
    for (; zigzag >= 0x80; zigzag >>= 7) bytes_ += static_cast<char>(zigzag | 0x80);
    bytes_ += static_cast<char>(zigzag);
  }

  void Boolean(bool flag) { bytes_ += flag ? '\1' : '\0'; }
  void Float(float number) { Fixed({reinterpret_cast<const char*>(&number), sizeof number}); }
  void Double(double number) { Fixed({reinterpret_cast<const char*>(&number), sizeof number}); }
  void Fixed(std::string_view bytes) { bytes_ += bytes; }

  // Also for a string.
  void Bytes(std::string_view bytes) {
    Long(std::ssize(bytes));
    Fixed(bytes);
  }

  // Around the items of an array or map.
  void BeginItems(int64_t count) {
    if (count != 0) Long(count);
  }
  void EndItems() { Long(0); }

  // The branch of the union ["null", T]. Returns `present`, in which case the value must follow.
  bool Present(bool present) {
    Long(present ? 1 : 0);
    return present;
  }

  std::string& bytes() { return bytes_; }
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace calve::avro
