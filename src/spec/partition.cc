#include "spec/partition.h"

#include <algorithm>
#include <limits>
#include <type_traits>

#include "base/iso8601.h"
#include "base/text.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

// A name and a value together stay under the 255 bytes that file systems allow a folder.
constexpr size_t kMaxPathPartBytes = 100;

std::string EscapePathPart(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool continues_code_point = (static_cast<uint8_t>(c) & 0xC0U) == 0x80;
    if (escaped.size() >= kMaxPathPartBytes + (continues_code_point ? 12 : 0)) break;
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                       std::string_view(".-_").contains(c);
    if (plain) {
      escaped += c;
    } else {
      escaped += c == ' ' ? "+" : Format("%{:02X}", static_cast<uint8_t>(c));
    }
  }
  return escaped;
}

template <typename T>
void AppendKeyPart(std::string& key, const T& part) {
  if constexpr (std::is_same_v<T, std::string>) {
    AppendKeyPart(key, part.size());
    key += part;
  } else if constexpr (!std::is_same_v<T, std::monostate>) {
    key.append(reinterpret_cast<const char*>(&part), sizeof part);
  }
}

}  // namespace

bool PartitionSpec::is_unpartitioned() const {
  return std::ranges::all_of(fields,
                             [](const PartitionField& field) { return field.transform.kind == TransformKind::kVoid; });
}

std::string PartitionKey(const Partition& partition) {
  std::string key;
  for (const Value& value : partition) {
    key += static_cast<char>(value.index());
    if (IsNaN(value)) {
      AppendKeyPart(key, std::numeric_limits<double>::quiet_NaN());
    } else {
      std::visit([&key](const auto& part) { AppendKeyPart(key, part); }, value);
    }
  }
  return key;
}

Field PartitionTupleField(const PartitionField& field, const Field* source) {
  return {.id = field.field_id,
          .name = field.name,
          .type = ResultType(field.transform, source != nullptr ? source->type : Primitive(TypeId::kUnknown))};
}

std::vector<Field> PartitionType(const PartitionSpec& spec, const Schema& schema) {
  std::vector<Field> fields;
  fields.reserve(spec.fields.size());
  for (const PartitionField& field : spec.fields) {
    fields.push_back(PartitionTupleField(field, schema.FindField(field.source_id)));
  }
  return fields;
}

std::string PartitionValueText(TransformKind kind, const Type& type, const Value& value) {
  const auto* units = std::get_if<int64_t>(&value);
  if (units == nullptr) return ToText(type, value);
  if (kind == TransformKind::kYear) return Format("{:04}", 1970 + *units);
  if (kind == TransformKind::kMonth) {
    const int64_t years = FloorDivide(*units, 12);
    return Format("{:04}-{:02}", 1970 + years, *units - (years * 12) + 1);
  }
  if (kind == TransformKind::kHour) {
    const int64_t days = FloorDivide(*units, 24);
    return Format("{}-{:02}", FormatDate(days), *units - (days * 24));
  }
  return ToText(type, value);
}

std::string PartitionPath(const PartitionSpec& spec, const std::vector<Field>& partition_type,
                          const Partition& partition) {
  std::vector<std::string> folders;
  folders.reserve(spec.fields.size());
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const PartitionField& field = spec.fields[i];
    folders.push_back(EscapePathPart(field.name) + "=" +
                      EscapePathPart(PartitionValueText(field.transform.kind, partition_type[i].type, partition[i])));
  }
  return Join(folders, "/");
}

}  // namespace calve
