#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace calve {

enum class DatumKind : uint8_t { kNull, kBoolean, kNumber, kString, kObject, kArray };

// A value as its source spelled it, whatever the format. A number's text is valid JSON.
struct Scalar {
  DatumKind kind = DatumKind::kNull;
  std::string_view text;
};

// A record as a tree. Only records that teach the schema something, or are bad, take this form.
struct Datum {
  Scalar value;
  std::string_view key;  // In an object.
  std::vector<Datum> items;

  bool is_container() const { return value.kind == DatumKind::kObject || value.kind == DatumKind::kArray; }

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
