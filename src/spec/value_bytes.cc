#include <bit>
#include <cstring>

#include "base/error.h"
#include "base/iso8601.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are copied to and from files as they lie in memory");

template <typename T>
std::string LittleEndianBytes(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

template <typename T>
T FromLittleEndian(std::string_view bytes) {
  T number;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

}  // namespace

std::string DecimalToBytes(Int128 unscaled, size_t min_width) {
  std::string reversed;
  bool sign_is_implied = false;
  while (!sign_is_implied || reversed.size() < min_width) {
    const auto low = static_cast<uint8_t>(unscaled);
    reversed.push_back(static_cast<char>(low));
    unscaled >>= 8;
    sign_is_implied = unscaled == (low < 0x80 ? 0 : -1);
  }
  return {reversed.rbegin(), reversed.rend()};
}

Int128 DecimalFromBytes(std::string_view bytes) {
  if (bytes.empty()) Fail(ErrorKind::kInvalid, "a decimal has no bytes");
  Int128 unscaled = static_cast<uint8_t>(bytes.front()) < 0x80 ? 0 : -1;
  for (const char byte : bytes) {
    if (__builtin_mul_overflow(unscaled, 256, &unscaled)) {
      Fail(ErrorKind::kInvalid, "a decimal of {} bytes has too many digits", bytes.size());
    }
    unscaled += static_cast<uint8_t>(byte);
  }
  return unscaled;
}

int64_t DateToTimestamp(int64_t days, TypeId timestamp_type) {
  const bool nanos = timestamp_type == TypeId::kTimestampNs || timestamp_type == TypeId::kTimestampTzNs;
  int64_t units = 0;
  if (__builtin_mul_overflow(days, kSecondsPerDay * (nanos ? kNanosPerSecond : kMicrosPerSecond), &units)) {
    Fail(ErrorKind::kInvalid, "day {} is outside the range of {}", days, ToString(timestamp_type));
  }
  return units;
}

std::string ToBytes(const Type& type, const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    const bool narrow = type.id == TypeId::kInt || type.id == TypeId::kDate;
    return narrow ? LittleEndianBytes(static_cast<int32_t>(*integer)) : LittleEndianBytes(*integer);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return type.id == TypeId::kFloat ? LittleEndianBytes(static_cast<float>(*real)) : LittleEndianBytes(*real);
  }
  if (const auto* flag = std::get_if<bool>(&value)) return LittleEndianBytes(*flag);
  if (const auto* unscaled = std::get_if<Int128>(&value)) return DecimalToBytes(*unscaled);
  Assert(!IsNull(value), "a value to serialise is not null");
  return std::get<std::string>(value);
}

Value FromBytes(const Type& type, std::string_view bytes) {
  const size_t size = bytes.size();
  switch (type.id) {
    case TypeId::kBoolean:
      if (size == 1) return bytes.front() != 0;
      break;
    case TypeId::kInt:
    case TypeId::kDate:
    case TypeId::kLong:
      if (size == 4) return int64_t{FromLittleEndian<int32_t>(bytes)};
      if (size == 8 && type.id == TypeId::kLong) return FromLittleEndian<int64_t>(bytes);
      break;
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      if (size == 8) return FromLittleEndian<int64_t>(bytes);
      if (size == 4 && type.id != TypeId::kTime) return DateToTimestamp(FromLittleEndian<int32_t>(bytes), type.id);
      break;
    case TypeId::kFloat:
    case TypeId::kDouble:
      if (size == 4) return double{FromLittleEndian<float>(bytes)};
      if (size == 8 && type.id == TypeId::kDouble) return FromLittleEndian<double>(bytes);
      break;
    case TypeId::kDecimal:
      return DecimalFromBytes(bytes);
    case TypeId::kUuid:
      if (size == 16) return std::string(bytes);
      break;
    default:  // Some writers truncate the bounds of a fixed column, so its length is not checked.
      if (!type.is_nested()) return std::string(bytes);
  }
  Fail(ErrorKind::kInvalid, "a value of type {} cannot be {} bytes long", ToString(type), size);
}

}  // namespace calve
