#include "catalog/hive_columns.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace calve {

std::string HiveTypeOf(const Type& type, bool for_hive2) {
  switch (type.id) {
    case TypeId::kBoolean:
    case TypeId::kInt:
    case TypeId::kFloat:
    case TypeId::kDouble:
    case TypeId::kDate:
      return std::string(ToString(type.id));
    case TypeId::kLong:
      return "bigint";
    case TypeId::kDecimal:
      return Format("decimal({},{})", type.precision, type.scale);
    case TypeId::kTimestampTz:
    case TypeId::kTimestampTzNs:
      return for_hive2 ? "timestamp" : "timestamp with local time zone";
    case TypeId::kTimestamp:
    case TypeId::kTimestampNs:
      return "timestamp";
    case TypeId::kTime:
    case TypeId::kString:
    case TypeId::kUuid:
    case TypeId::kUnknown:
      return "string";
    case TypeId::kStruct:
    case TypeId::kList:
    case TypeId::kMap: {
      std::vector<std::string> parts;
      parts.reserve(type.fields.size());
      for (const Field& field : type.fields) {
        parts.push_back((type.id == TypeId::kStruct ? field.name + ":" : "") + HiveTypeOf(field.type, for_hive2));
      }
      return Format("{}<{}>", type.id == TypeId::kList ? "array" : ToString(type.id), Join(parts, ","));
    }
    default:
      return "binary";
  }
}

std::string HiveComment(std::string text) {
  constexpr size_t kLongest = 255;
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  size_t end = std::min(text.size(), kLongest);
  while (end < text.size() && end > 0 && (text[end] & 0xc0) == 0x80) --end;
  return text.substr(0, end);
}

}  // namespace calve
