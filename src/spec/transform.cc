#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/iso8601.h"
#include "spec/partition.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

constexpr std::array<std::string_view, 8> kTransformNames = {"identity", "bucket", "truncate", "year",
                                                             "month",    "day",    "hour",     "void"};

bool TakesParameter(TransformKind kind) { return kind == TransformKind::kBucket || kind == TransformKind::kTruncate; }

bool CountsNanos(TypeId type) { return type == TypeId::kTimestampNs || type == TypeId::kTimestampTzNs; }

bool IsAnyTimestamp(TypeId type) {
  return type == TypeId::kTimestamp || type == TypeId::kTimestampTz || CountsNanos(type);
}

// MurmurHash3, the x86 32-bit form, with seed 0.
uint32_t Murmur3(std::string_view bytes) {
  const auto scramble = [](uint32_t word) { return std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U; };
  uint32_t hash = 0;
  size_t at = 0;
  for (; at + 4 <= bytes.size(); at += 4) {
    uint32_t word = 0;
    std::memcpy(&word, bytes.data() + at, 4);
    hash = (std::rotl(hash ^ scramble(word), 13) * 5) + 0xE6546B64U;
  }
  uint32_t tail = 0;
  for (size_t i = bytes.size(); i > at; --i) tail = (tail << 8) | static_cast<uint8_t>(bytes[i - 1]);
  hash ^= scramble(tail) ^ static_cast<uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16);
}

// Wraps at the low end of the range, as the spec's formula does in the engines that share our tables.
template <typename T>
T FloorToMultiple(T value, int32_t width) {
  const T rest = value % width;
  T floored = 0;
  __builtin_sub_overflow(value, rest < 0 ? rest + width : rest, &floored);
  return floored;
}

int64_t UnitsSinceEpoch(TransformKind unit, TypeId source, int64_t value) {
  const int64_t micros = CountsNanos(source) ? FloorDivide(value, 1000) : value;
  if (unit == TransformKind::kHour) return static_cast<int32_t>(FloorDivide(micros, 3600 * kMicrosPerSecond));
  const int64_t days = source == TypeId::kDate ? value : FloorDivide(micros, kSecondsPerDay * kMicrosPerSecond);
  if (unit == TransformKind::kDay) return days;
  const CivilDate date = CivilFromDays(days);
  const int64_t years = date.year - 1970;
  return unit == TransformKind::kYear ? years : (years * 12) + date.month - 1;
}

[[noreturn]] void RefuseTransform(const Transform& transform, TypeId source) {
  Fail(ErrorKind::kInvalid, "cannot apply the transform {} to a value of type {}", Quote(ToString(transform)),
       ToString(source));
}

}  // namespace

std::string ToString(const Transform& transform) {
  if (transform.kind == TransformKind::kUnknown) return transform.unknown_name;
  const std::string_view name = kTransformNames[static_cast<size_t>(transform.kind)];
  return TakesParameter(transform.kind) ? Format("{}[{}]", name, transform.parameter) : std::string(name);
}

Transform ParseTransform(std::string_view text) {
  const size_t bracket = text.find('[');
  const auto* name = std::ranges::find(kTransformNames, ToLower(text.substr(0, bracket)));
  if (name != kTransformNames.end()) {
    const auto kind = static_cast<TransformKind>(name - kTransformNames.begin());
    if (!TakesParameter(kind) && bracket == std::string_view::npos) return {.kind = kind};
    if (TakesParameter(kind) && text.ends_with(']')) {
      const int64_t parameter = ParseInteger(Trim(text.substr(bracket + 1, text.size() - bracket - 2))).value_or(0);
      if (parameter > 0 && std::in_range<int32_t>(parameter)) {
        return {.kind = kind, .parameter = static_cast<int32_t>(parameter)};
      }
    }
  }
  return {.kind = TransformKind::kUnknown, .unknown_name = std::string(text)};
}

bool CanTransform(const Transform& transform, const Type& source) {
  using enum TypeId;
  const auto among = [&source](std::initializer_list<TypeId> ids) { return std::ranges::contains(ids, source.id); };
  if (TakesParameter(transform.kind) && transform.parameter <= 0) return false;
  switch (transform.kind) {
    case TransformKind::kIdentity:
      return !source.is_nested() && !among({kVariant, kGeometry, kGeography});
    case TransformKind::kBucket:
      return IsAnyTimestamp(source.id) || among({kInt, kLong, kDecimal, kDate, kTime, kString, kUuid, kFixed, kBinary});
    case TransformKind::kTruncate:
      return among({kInt, kLong, kDecimal, kString, kBinary});
    case TransformKind::kYear:
    case TransformKind::kMonth:
    case TransformKind::kDay:
      return source.id == kDate || IsAnyTimestamp(source.id);
    case TransformKind::kHour:
      return IsAnyTimestamp(source.id);
    default:
      return transform.kind == TransformKind::kVoid;
  }
}

Type ResultType(const Transform& transform, const Type& source) {
  switch (transform.kind) {
    case TransformKind::kIdentity:
    case TransformKind::kTruncate:
    case TransformKind::kVoid:
      return source;
    case TransformKind::kDay:
      return Primitive(TypeId::kDate);
    case TransformKind::kUnknown:
      return Primitive(TypeId::kUnknown);
    default:
      return Primitive(TypeId::kInt);
  }
}

Value ApplyTransform(const Transform& transform, const Type& source, const Value& value) {
  if (IsNull(value) || transform.kind == TransformKind::kVoid) return {};
  if (transform.kind == TransformKind::kIdentity) return value;
  if (!CanTransform(transform, source)) RefuseTransform(transform, source.id);
  if (const auto* integer = std::get_if<int64_t>(&value)) return ApplyToInteger(transform, source.id, *integer);
  if (transform.kind == TransformKind::kBucket) {
    return int64_t{BucketOfBytes(ToBytes(source, value), transform.parameter)};
  }
  if (const auto* unscaled = std::get_if<Int128>(&value)) return FloorToMultiple(*unscaled, transform.parameter);
  const auto& bytes = std::get<std::string>(value);
  if (source.id == TypeId::kString) return std::string(TruncateUtf8(bytes, transform.parameter));
  return bytes.substr(0, transform.parameter);
}

int64_t ApplyToInteger(const Transform& transform, TypeId source, int64_t value) {
  switch (transform.kind) {
    case TransformKind::kIdentity:
      return value;
    case TransformKind::kBucket: {
      const int64_t hashed = CountsNanos(source) ? FloorDivide(value, 1000) : value;
      return BucketOfBytes({reinterpret_cast<const char*>(&hashed), sizeof hashed}, transform.parameter);
    }
    case TransformKind::kTruncate:
      if (source == TypeId::kInt) return FloorToMultiple(static_cast<int32_t>(value), transform.parameter);
      return FloorToMultiple(value, transform.parameter);
    case TransformKind::kVoid:
    case TransformKind::kUnknown:
      RefuseTransform(transform, source);
    default:
      return UnitsSinceEpoch(transform.kind, source, value);
  }
}

int32_t BucketOfBytes(std::string_view bytes, int32_t buckets) {
  return static_cast<int32_t>(Murmur3(bytes) & 0x7FFF'FFFFU) % buckets;
}

std::string_view TruncateUtf8(std::string_view text, int32_t count) {
  if (std::ssize(text) <= count) return text;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool starts_code_point = (static_cast<uint8_t>(text[at]) & 0xC0U) != 0x80;
    if (starts_code_point && count-- == 0) return text.substr(0, at);
  }
  return text;
}

}  // namespace calve
