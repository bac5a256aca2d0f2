#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace calve {

enum class DatumKind : uint8_t {
  kNull,
  kBoolean,
  kNumber,
  kString,
  kObject,
  kArray,
  // Only cells can be these. A string column holds them as they are.
  kBlank,            // Quotes around nothing, or spaces. In any other column it is null.
  kAmbiguousNumber,  // 1,234
  kAmbiguousDate,    // 03/04/2026
};

// A value in the spelling of JSON, whatever the format.
struct Scalar {
  DatumKind kind = DatumKind::kNull;
  std::string_view text;

  // Set if the source has no types, as CSV has none: what a string column stores.
  std::optional<std::string_view> spelling;
};

// A record as a tree. Only records that teach the schema something, or are bad, take this form.
struct Datum {
  Scalar value;
  std::string_view key;  // In an object.
  std::vector<Datum> items;

  bool is_container() const { return value.kind == DatumKind::kObject || value.kind == DatumKind::kArray; }

  // An object's member, or null.
  const Datum* Find(std::string_view name) const {
    for (const Datum& item : items) {
      if (item.key == name) return &item;
    }
    return nullptr;
  }

  // Empty if the member is absent, or is an object or array.
  std::string_view TextOf(std::string_view name) const {
    const Datum* member = Find(name);
    return member != nullptr ? member->value.text : std::string_view();
  }

  // False for null, and for containers of nothing else.
  bool HasValue() const {
    if (!is_container()) return value.kind != DatumKind::kNull;
    for (const Datum& item : items) {  // NOLINT(readability-use-anyofallof)
      if (item.HasValue()) return true;
    }
    return false;
  }
};

}  // namespace calve
