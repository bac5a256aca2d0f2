#include "stream/cdc/placeholder.h"

#include <arrow/util/base64.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "spec/value_codec.h"
#include "stream/cdc/unscaled.h"

namespace calve {
namespace {

constexpr std::string_view kDefaultPlaceholder = "__debezium_unavailable_value";

// What an array of UUIDs holds: the name-based UUID of the above.
constexpr std::string_view kPlaceholderUuid = "b68a35a7-17ad-35b3-af2a-ae46edb4545a";

// An array of numbers holds one for each byte, in its own type. A decimal in base64 has a zero more for each place.
bool StandsForByte(const Datum& item, char byte) {
  const int number = static_cast<int8_t>(byte);  // NOLINT(bugprone-signed-char-misuse): Java's bytes are signed.
  if (item.value.kind == DatumKind::kNumber) return ParseDecimal(item.value.text, 3, 0) == Int128{number};
  const bool has_scale = item.value.kind == DatumKind::kObject && item.Find("scale") != nullptr;
  if (!has_scale && item.value.kind != DatumKind::kString) return false;
  const std::optional<std::string> digits = UnscaledToText(has_scale ? item.TextOf("value") : item.value.text, 0);
  const std::string wanted = std::to_string(number);
  return digits && digits->starts_with(wanted) && digits->find_first_not_of('0', wanted.size()) == std::string::npos;
}

}  // namespace

Placeholder::Placeholder(std::string_view text)
    : text_(text.empty() ? kDefaultPlaceholder : text),
      base64_(arrow::util::base64_encode(text_)),
      hstore_(Format(R"({{"{0}":"{0}"}})", text_)) {}

bool Placeholder::Is(const Datum& value) const {
  if (!value.is_container()) return value.value.kind == DatumKind::kString && IsText(value.value.text);
  if (value.items.empty()) return false;
  const Scalar& first = value.items.front().value;
  if (first.kind == DatumKind::kString && value.items.size() == 1) {
    return IsText(first.text) || first.text == kPlaceholderUuid;
  }
  return std::ranges::equal(value.items, text_, StandsForByte);
}

bool Placeholder::MayBeIn(std::string_view json) const {
  if (json.contains(text_) || json.contains(base64_) || json.contains(kPlaceholderUuid) || json.contains('\\')) {
    return true;
  }
  const std::string first_byte = std::to_string(static_cast<int8_t>(text_.front()));
  for (size_t at = json.find('['); at != std::string_view::npos; at = json.find('[', at + 1)) {
    if (Trim(json.substr(at + 1)).starts_with(first_byte)) return true;
  }
  return false;
}

}  // namespace calve
