#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "spec/value.h"

// The pieces of Parquet's variant encoding. What reads fails with kInvalid on damage, and views the bytes it is given.
namespace calve {

// The low two bits of a value's first byte.
enum class VariantKind : uint8_t { kPrimitive, kShortString, kObject, kArray };

// The other six, for a primitive.
// clang-format off
enum class VariantTag : uint8_t {
  kNull, kTrue, kFalse, kInt8, kInt16, kInt32, kInt64, kDouble, kDecimal4, kDecimal8, kDecimal16, kDate, kTimestampTz,
  kTimestamp, kFloat, kBinary, kString, kTime, kTimestampTzNs, kTimestampNs, kUuid,
};
// clang-format on

[[noreturn]] void FailDamagedVariant(std::string_view cause);
void CheckVariantDepth(int depth);

VariantKind KindOfVariant(std::string_view value);

// Removes `count` bytes from the front of `bytes`.
std::string_view TakeVariantBytes(std::string_view& bytes, uint64_t count);

// The same for an unsigned number of up to four bytes.
uint32_t TakeVariantSize(std::string_view& bytes, size_t width);

// The names of objects' fields, which is all that a variant's metadata holds.
class VariantNames {
 public:
  explicit VariantNames(std::string_view metadata);

  uint32_t size() const { return size_; }
  std::string_view operator[](uint32_t id) const;

 private:
  size_t width_;
  uint32_t size_;
  std::string_view offsets_;
  std::string_view text_;
};

// An object or an array.
class VariantContainer {
 public:
  explicit VariantContainer(std::string_view value);

  uint32_t size() const { return size_; }
  uint32_t id(uint32_t index) const;      // Of an object's field.
  uint32_t offset(uint32_t index) const;  // In items().
  std::string_view items() const { return items_; }

 private:
  size_t id_width_ = 0;
  size_t offset_width_;
  uint32_t size_;
  std::string_view ids_;
  std::string_view offsets_;
  std::string_view items_;
};

std::string MakeVariantMetadata(std::span<const std::string_view> names);

void AppendVariantPrimitive(VariantTag tag, std::string_view bytes, std::string& out);
void AppendVariantString(std::string_view text, std::string& out);
void AppendVariantBinary(std::string_view bytes, std::string& out);
void AppendVariantDecimal(Int128 unscaled, int32_t precision, int32_t scale, std::string& out);

// A field of an object or an element of an array that is being written.
struct VariantItem {
  size_t offset = 0;  // From the start of its container's items.
  uint32_t id = 0;
  std::string_view name;
};

// Each turns the items that `out` holds from `start` on into their container. A name that repeats is kInvalid.
void WrapVariantArray(std::span<const VariantItem> elements, size_t start, std::string& out);
void WrapVariantObject(std::span<VariantItem> fields, size_t start, std::string& out);

}  // namespace calve
